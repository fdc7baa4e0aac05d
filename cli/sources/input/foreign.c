/* A file gets here only after it could not be read, so no pattern can turn a good one away. */
#include "cli/sources/input/foreign.h"

#include <string.h>
#include <zlib.h>

#include "cli/sources/input/text.h"
#include "lib/base/text.h"

/* In a pattern, this stands for a NUL byte. */
#define NUL "\1"

#define ANY_OF(...) .patterns = ((const char *const[]){ __VA_ARGS__, NULL })
#define OWN_EXPORT "give -i the recording that it was made from, or its \"export --json\""
#define NO_WAY "thprof has no way to convert it"
#define FOLD_WITH(script) "pipe it through FlameGraph's " script " into \"-i -\""

/* It has no magic, but is a series of fields with small numbers, of which several differ. */
static bool is_pprof(struct cursor in)
{
	enum {
		VARINT = 0,
		BYTES = 2,
		LAST_FIELD = 15,
		/* The sample types, samples, mappings, locations, functions, strings and period
		 * type. */
		MESSAGES = 0x7e | 1 << 11,
	};
	u32 seen = 0;

	while (cursor_left(&in) && !in.failed) {
		u64 key = cursor_varint(&in), field = key >> 3, type = key & 7;

		if (!field || field > LAST_FIELD || (type != BYTES && type != VARINT) ||
		    (MESSAGES >> field & 1 && type != BYTES))
			return false;
		seen |= 1U << field;

		u64 value = cursor_varint(&in);

		if (type == BYTES)
			cursor_slice(&in, value);
	}
	return __builtin_popcount(seen & MESSAGES) >= 2;
}

/* The first row that matches counts. A pattern is for the head without its leading white space. */
static const struct foreign_file {
	const char *what, *way_out;
	const char *const *patterns;
	bool (*matches)(struct cursor head);
} foreign_files[] = {
	{ "a recording of perf",
	  "read its text: \"perf script -F +pid -i FILE | thprofctl report -i -\"",
	  ANY_OF("PERFILE2*", "2ELIFREP*") },
	{ "a recording of Java's flight recorder",
	  "fold it with async-profiler's \"jfrconv --cpu -o collapsed FILE out.folded\"",
	  ANY_OF("FLR" NUL "*") },
	{ "a profile of gprof", "it has no whole stacks, so " NO_WAY, ANY_OF("gmon\1*") },
	{ "a pstats file of Python's profilers",
	  "it has no whole stacks, so " NO_WAY "; open it with \"python3 -m pstats\"",
	  ANY_OF("\373\251\3*", "\373)\3*", "{\251\3*", "{)\3*", "{(\3*", "\3730", "{0") },
	{ "a program, not a profile", "record one with \"thprofctl record -- PROGRAM\"",
	  ANY_OF("\177ELF*") },
	{ "compressed with zstd", "pipe it through zstdcat into \"-i -\"", ANY_OF("(\265/\375*") },
	{ "compressed with xz", "pipe it through xzcat into \"-i -\"", ANY_OF("\3757zXZ*") },
	{ "compressed with bzip2", "pipe it through bzcat into \"-i -\"",
	  ANY_OF("BZh[1-9]1AY&SY*") },
	{ "a zip archive", "unpack it first", ANY_OF("PK\3\4*") },
	{ "a picture", "give -i the profile that it shows", ANY_OF("\211PNG*") },
	{ "a pprof profile",
	  "fold it with \"go tool pprof -raw FILE | stackcollapse-go.pl\", a script of FlameGraph",
	  .matches = is_pprof },

	{ "the JSON of \"perf data convert\"", "give -i the text of \"perf script -F +pid\"",
	  ANY_OF("{*\"linux-perf-json-version\"*") },
	{ "a profile for the Firefox Profiler", NO_WAY "; open it at profiler.firefox.com",
	  ANY_OF("{*\"preprocessedProfileVersion\"*", "{*\"markerSchema\"*", "{*\"stackTable\"*",
		 "{*\"meta\"*\"interval\"*", "{*\"libs\"*\"breakpadId\"*") },
	{ "a profile for speedscope", NO_WAY "; open it with speedscope",
	  ANY_OF("{*speedscope.app*", "{*\"shared\"*\"frames\"*", "{*\"profiles\"*\"startValue\"*",
		 "{*\"profiles\"*\"endValue\"*") },
	{ "a trace in Chrome's format",
	  "fold it with FlameGraph's \"stackcollapse-chrome-tracing.py FILE\"",
	  ANY_OF("{*\"traceEvents\"*", "[[]*\"ph\"*\"ts\"*", "[[]*\"ts\"*\"ph\"*") },
	{ "a .heapprofile of V8", NO_WAY "; open it in Chrome's DevTools",
	  ANY_OF("{*\"selfSize\"*") },
	{ "a .cpuprofile of V8",
	  NO_WAY "; open it in Chrome's DevTools, or record Node.js with \"thprofctl record\"",
	  ANY_OF("{*\"callFrame\"*", "{*\"nodes\"*\"timeDeltas\"*", "{*\"hitCount\"*") },
	{ "bpftrace's JSON",
	  "run it without \"-f json\", and " FOLD_WITH("stackcollapse-bpftrace.pl"),
	  ANY_OF("{*\"attached_probes\"*") },
	{ "a JSON array, such as a table of thprofctl",
	  "-i reads only what \"thprofctl export --json\" writes",
	  ANY_OF("[[]{*", "[[][ \r\n]*{*", "[[]\"*", "[[]]*") },

	{ "a page of \"thprofctl export --html\"", OWN_EXPORT,
	  ANY_OF("<!DOCTYPE html>*require-trusted-types-for*/\\* theme.css*") },
	{ "a web page",
	  NO_WAY
	  "; have its profiler write folded text, as async-profiler does with \"-o collapsed\"",
	  ANY_OF("<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] html*", "<html*") },
	{ "an SVG picture, such as a flame graph",
	  "give -i the folded text or the recording that it was drawn from",
	  ANY_OF("<svg*", "<[?!]*<svg*") },
	{ "a table of \"thprofctl export --tsv\"", OWN_EXPORT, ANY_OF("id\tname\tparentId\t*") },
	{ "a graph for Graphviz", "give -i the profile that it was drawn from",
	  ANY_OF("digraph[ {]*") },
	{ "a callgrind file", "it has no whole stacks, so " NO_WAY "; open it with KCachegrind",
	  ANY_OF("# callgrind format*", "events: *", "*\nevents: *") },

	{ "a log of V8's --prof",
	  NO_WAY
	  "; read it with \"node --prof-process\", or record Node.js with \"thprofctl record\"",
	  ANY_OF("v8-version,*") },
	{ "the output of bpftrace", FOLD_WITH("stackcollapse-bpftrace.pl"),
	  ANY_OF("Attach[ie]* probe*", "@*[[]*\n*]: [0-9]*") },
	{ "the output of a bcc tool", "run the tool with -f, for folded text",
	  ANY_OF("Sampling at * Hertz*", "Tracing off-CPU time*") },
	{ "the output of \"perf report\"", "give -i that of \"perf script -F +pid\"",
	  ANY_OF("#*\n# Samples: *", "# Samples: *") },
	{ "a trace of ftrace", NO_WAY "; record its events with \"perf record -g -e EVENT\"",
	  ANY_OF("# tracer: *") },
	{ "the text of \"pprof -raw\"", FOLD_WITH("stackcollapse-go.pl"),
	  ANY_OF("*PeriodType: *\nSamples:*") },
	{ "a thread dump of Java", FOLD_WITH("stackcollapse-jstack.pl"),
	  ANY_OF("*Full thread dump *") },
	{ "a backtrace of gdb", FOLD_WITH("stackcollapse-gdb.pl"), ANY_OF("*Thread *\n#0 *") },
	{ "the output of DTrace", FOLD_WITH("stackcollapse.pl"),
	  ANY_OF("*CPU *ID *FUNCTION:NAME*") },
	{ "text like that of \"perf script\", but without a thread's id and a time for each sample",
	  "print it with perf's default fields, and keep perf's standard error out of it",
	  ANY_OF("*\n\t*[0-9a-f] * ([/[]*)*") },
};

static const struct foreign_file *identify(const u8 *head, size_t size)
{
	AUTO_FREE char *text = xcalloc(size + 1, 1);

	for (size_t i = 0; i < size; i++)
		text[i] = (char)(head[i] ?: NUL[0]);

	const char *start = text + text_mark_length(text);

	start += strspn(start, " \t\r\n");
	/* The names in damaged JSON of our own may be any tool's keys. */
	if (strstr(start, "\"format\": \"thprof\"") || strstr(start, "\"format\":\"thprof\""))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(foreign_files); i++) {
		const struct foreign_file *file = &foreign_files[i];

		if (file->matches ? file->matches(cursor_on(head, size))
				  : text_matches_any(start, file->patterns))
			return file;
	}
	return NULL;
}

/* pprof's profiles are always gzipped, and several others often. */
static char *explain_gzip(const u8 *head, size_t size)
{
	AUTO_FREE u8 *inner = xcalloc(FOREIGN_HEAD_SIZE + 1, 1);
	z_stream stream = {
		.next_in = (u8 *)head,
		.avail_in = size,
		.next_out = inner,
		.avail_out = FOREIGN_HEAD_SIZE,
	};

	if (inflateInit2(&stream, MAX_WBITS + 16) == Z_OK) {
		inflate(&stream, Z_SYNC_FLUSH);
		inflateEnd(&stream);
	}

	const struct foreign_file *file = identify(inner, stream.total_out);

	if (!file || is_perf_script((const char *)inner))
		return xstrdup("it is compressed with gzip; pipe it through zcat into \"-i -\"");
	return xasprintf("it is %s, compressed with gzip; %s%s", file->what,
			 file->matches || strstr(file->way_out, NO_WAY) ? ""
									: "unpack it, and then ",
			 file->way_out);
}

char *foreign_file_explain(const void *head, size_t size)
{
	if (size >= 2 && memcmp(head, "\x1f\x8b", 2) == 0)
		return explain_gzip(head, size);

	const struct foreign_file *file = identify(head, size);

	return file ? xasprintf("it is %s; %s", file->what, file->way_out) : NULL;
}
