/* Reads the text of "perf script": for each sample a heading, and below it a line for each frame.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/sources/input/perf_line.h"
#include "cli/sources/input/perf_samples.h"
#include "cli/sources/input/text.h"
#include "lib/base/text.h"
#include "lib/encoding/records.h"

/* The lines of --header stand between two of these. */
#define HEADER_RULE "# ========"
#define DEFERRED "DEFERRED CALLCHAIN [cookie: "
#define LOST "PERF_RECORD_LOST lost "

#define FIRST_KERNEL_ADDRESS 0xffff000000000000ULL
/* From here on, an "address" is perf's mark for a context or for a failed walk. */
#define FIRST_MARK ((u64)-4095)

/* A frame of the sample that is being read. */
struct call {
	u64 address;
	u32 symbol, file, source; /* strings */
	u32 line;
	bool is_inlined;
};

struct known_frame {
	u32 symbol, file, kind, source, line;
	u32 frame;
};

/* With deferred unwinding, a user stack may follow its samples, which end in its cookie. */
struct deferred {
	u64 tid, cookie;
	u32 stack;
};

struct waiting_sample {
	size_t sample;
	u32 deferred;
};

enum place {
	BETWEEN_SAMPLES,
	IN_HEADER,
	IN_SAMPLE,
	IN_DEFERRED_STACK,
	IN_OTHER_RECORD,
};

struct reader {
	struct text_input *input;
	struct profile *profile;
	struct error *error;
	enum place place;
	bool has_times;
	u64 sum_ns;		      /* of all times so far */
	bool has_files, ends_in_file; /* some frame, and the latest one of the record */
	bool awaits_source;	      /* a source line would be that of the last call */
	struct perf_samples samples;
	VECTOR(struct call) calls; /* the innermost first */
	bool has_call_graph;	   /* otherwise a call is the one in the heading */
	struct pool frames;	   /* of struct known_frame */
	struct pool deferred;
	u32 cookie; /* in a deferred stack: its id among those */
	VECTOR(struct waiting_sample) waiting;
	u64 lost;
};

static u32 add_words(struct profile *profile, struct words words)
{
	return words.length ? string_pool_intern(&profile->strings, words.text,
						 MIN(words.length, RECORD_MAX_STRING))
			    : 0;
}

static u32 add_module(struct profile *profile, const char *path)
{
	if (text_matches_any(path,
			     (const char *const[]){ "\\[kernel.kallsyms]*", "*/vmlinux*", NULL }))
		path = WHOLE_KERNEL;
	return profile_add_module(
		profile, &(struct profile_module){
				 .path = profile_add_string(profile, path),
				 .name = profile_add_string(profile, text_basename(path)) });
}

/* perf does not say where a function without a symbol starts, so a module's are one. */
static u32 new_frame(struct profile *profile, const struct known_frame *key)
{
	struct profile_function function = {
		.name = key->symbol,
		.module = key->file ? add_module(profile, profile_string(profile, key->file)) : 0,
		.kind = key->kind,
	};

	if (!key->symbol) {
		const char *module =
			profile_string(profile, profile_module(profile, function.module)->name);
		AUTO_FREE char *name =
			*module == '[' ? xstrdup(module)
				       : xasprintf("[%.255s]", *module ? module : "unknown");

		function.name = profile_add_string(profile, name);
		function.flags = FUNCTION_UNNAMED;
	}

	/* As after --lines, the one without a source comes first and stands for the others. */
	struct profile_frame frame = { .function = profile_add_function(profile, &function),
				       .line = key->line };

	function.file = key->source;
	if (key->source)
		frame.function = profile_add_function(profile, &function);
	return profile_add_frame(profile, &frame);
}

static u32 add_frame(struct reader *reader, const struct call *call)
{
	static const char *const generated[] = { "*/perf-[0-9]*.map", "*/jitted-[0-9]*.so", NULL };
	struct known_frame key = { call->symbol, call->file, FUNCTION_NATIVE,
				   call->source, call->line, 0 };

	if (call->address >= FIRST_KERNEL_ADDRESS)
		key.kind = FUNCTION_KERNEL;
	else if (call->is_inlined)
		key.kind = FUNCTION_INLINED;

	struct known_frame *known = pool_get(&reader->frames, &key);

	if (known->frame)
		return known->frame;
	if (key.kind == FUNCTION_NATIVE &&
	    text_matches_any(profile_string(reader->profile, key.file), generated))
		key.kind = FUNCTION_JIT;
	return known->frame = new_frame(reader->profile, &key);
}

static u32 make_stack(struct reader *reader)
{
	u32 stack = 0;

	for (size_t i = reader->calls.count; i--;) {
		struct call *call = &reader->calls.items[i];
		bool has_host = i + 1 < reader->calls.count && call[1].address == call->address;

		/* perf also calls a function inlined if its name in DWARF is not its symbol's. */
		call->is_inlined &= has_host;
		if (call->is_inlined && !call->file)
			call->file = call[1].file;
		stack = profile_add_stack(reader->profile, stack, add_frame(reader, call));
	}
	return stack;
}

static int end_record(struct reader *reader)
{
	if (reader->place == IN_SAMPLE)
		reader->samples.list.items[reader->samples.list.count - 1].stack =
			make_stack(reader);
	else if (reader->place == IN_DEFERRED_STACK)
		((struct deferred *)pool_at(&reader->deferred, reader->cookie))->stack =
			make_stack(reader);
	reader->place = BETWEEN_SAMPLES;
	reader->calls.count = 0;
	reader->has_call_graph = reader->ends_in_file = reader->awaits_source = false;
	return check_memory(reader->profile,
			    reader->samples.list.count * sizeof(struct perf_sample), reader->error);
}

static int add_call(struct reader *reader, const struct perf_frame *frame)
{
	size_t last = reader->samples.list.count - 1;

	if (reader->calls.count == PROFILE_MAX_DEPTH)
		return TEXT_LINE_ERROR(reader->input, reader->error,
				       "is past the limit of %u frames in a stack",
				       PROFILE_MAX_DEPTH);
	reader->has_files |= frame->has_file;
	reader->ends_in_file = frame->has_file || frame->is_inlined;
	reader->awaits_source = false;
	if (reader->place == IN_SAMPLE && words_are(frame->symbol, "(cookie)")) {
		u64 key[] = { reader->samples.list.items[last].tid, frame->address };

		VECTOR_PUSH(&reader->waiting,
			    (struct waiting_sample){ last, pool_intern(&reader->deferred, key) });
	} else if (frame->address < FIRST_MARK) {
		VECTOR_PUSH(&reader->calls,
			    (struct call){
				    .address = frame->address,
				    .symbol = add_words(reader->profile, frame->symbol),
				    .file = add_words(reader->profile, frame->file),
				    .is_inlined = frame->is_inlined,
			    });
		reader->awaits_source = true;
	}
	return 0;
}

/* A CPU with several kinds of core has an event for each, which together are the program's. */
static u32 add_event(struct profile *profile, struct words event)
{
	static const char *const cores[] = { "cpu_core/", "cpu_atom/", "cpu_lowpower/" };

	for (size_t i = 0; event.length && i < ARRAY_SIZE(cores); i++) {
		if (!text_starts_with(event.text, cores[i]))
			continue;

		int skipped = (int)strlen(cores[i]);
		AUTO_FREE char *name =
			xasprintf("cpu/%.*s", (int)event.length - skipped, event.text + skipped);

		return add_words(profile, (struct words){ name, strlen(name) });
	}
	return add_words(profile, event);
}

static int begin_record(struct reader *reader, const struct perf_heading *heading)
{
	struct perf_frame frame;

	reader->has_times |= heading->has_time;
	if (heading->time_ns != PERF_NO_TIME)
		reader->sum_ns = MIN(reader->sum_ns + heading->time_ns, (u64)INT64_MAX / 2);
	if (text_starts_with(heading->rest, "PERF_RECORD_")) {
		if (text_starts_with(heading->rest, LOST))
			reader->lost += strtoull(heading->rest + strlen(LOST), NULL, 10);
		reader->place = IN_OTHER_RECORD;
		return 0;
	}
	if (text_starts_with(heading->rest, DEFERRED)) {
		u64 key[] = { heading->tid, strtoull(heading->rest + strlen(DEFERRED), NULL, 16) };

		reader->cookie = pool_intern(&reader->deferred, key);
		reader->place = IN_DEFERRED_STACK;
		return 0;
	}
	reader->place = IN_SAMPLE;
	reader->samples.has_pids |= heading->has_pid;
	VECTOR_PUSH(&reader->samples.list,
		    (struct perf_sample){
			    .time_ns = heading->time_ns,
			    .sum_ns = reader->sum_ns,
			    .period = heading->period,
			    .pid = heading->pid,
			    .tid = heading->tid,
			    .comm = add_words(reader->profile, heading->comm),
			    .event = add_event(reader->profile, heading->event),
			    .cpu = heading->cpu,
		    });

	const char *own = perf_find_own_frame(heading->rest);

	/* A tracepoint has no period, and its fields may begin with a number. */
	if (perf_parse_frame(own, &frame) &&
	    (heading->period || !frame.is_plain || perf_is_aligned_frame(own)))
		return add_call(reader, &frame);
	return 0;
}

/* "perf record -k" notes one moment by both clocks: "... = 1798748407.780350 (TOD) = 631.1 ...". */
static void take_reference_time(struct reader *reader, const char *line)
{
	const char *at = strstr(line, " = ");
	u64 day_ns, own_ns;

	if (!at)
		return;
	at += strlen(" = ");
	if (!perf_take_seconds(&at, &day_ns) || !text_starts_with(at, " (TOD) = "))
		return;
	at += strlen(" (TOD) = ");
	if (perf_take_seconds(&at, &own_ns) && own_ns < day_ns && day_ns != PERF_NO_TIME)
		reader->samples.epoch_ns = day_ns - own_ns;
}

static void add_header_line(struct reader *reader, const char *line)
{
	static const char host[] = "# hostname : ";

	if (text_starts_with(line, HEADER_RULE))
		reader->place = BETWEEN_SAMPLES;
	else if (text_starts_with(line, "# reference time: "))
		take_reference_time(reader, line);
	else if (text_starts_with(line, host))
		reader->profile->host =
			add_words(reader->profile, (struct words){ line + strlen(host),
								   strlen(line) - strlen(host) });
}

static int add_frame_line(struct reader *reader, const struct perf_frame *frame)
{
	if (!reader->has_call_graph)
		reader->calls.count = 0;
	reader->has_call_graph = true;
	return add_call(reader, frame);
}

/* The field "srcline" stands below its frame, and takes the mark of an inlined call with it. */
static bool take_source_line(struct reader *reader, const char *line)
{
	if (reader->place == BETWEEN_SAMPLES || strspn(line, " ") != 2)
		return false;
	reader->ends_in_file = true;
	if (!reader->awaits_source)
		return true;

	struct call *call = &reader->calls.items[reader->calls.count - 1];
	struct words source;
	u32 number;

	call->is_inlined |= text_ends_with(line, " (inlined)");
	if (perf_parse_source(line, &source, &number)) {
		call->source = add_words(reader->profile, source);
		call->line = number;
	}
	return true;
}

static int add_line(struct reader *reader, const char *line)
{
	struct perf_heading heading;
	struct perf_frame frame;
	int r;

	/* The command line in it may have line breaks. */
	if (reader->place == IN_HEADER) {
		add_header_line(reader, line);
		return 0;
	}
	if (!line[strspn(line, " \t")])
		return reader->has_call_graph ? end_record(reader) : 0;
	if ((*line != '\t' || reader->place == BETWEEN_SAMPLES) &&
	    perf_parse_heading(line, reader->has_times, &heading))
		return end_record(reader) ?: begin_record(reader, &heading);
	if (isblank((u8)*line) && reader->place == IN_OTHER_RECORD)
		return 0;
	if (isblank((u8)*line) && reader->place != BETWEEN_SAMPLES &&
	    perf_parse_frame(line, &frame))
		return add_frame_line(reader, &frame);
	if (take_source_line(reader, line))
		return 0;
	if (*line != '#' && !text_starts_with(line, "PERF_RECORD_") && !perf_is_trailer(line))
		return TEXT_LINE_ERROR(
			reader->input, reader->error,
			"is neither a sample nor a frame as \"perf script\" prints them: \"%.60s\"; remove it, and keep perf's standard error out of the file",
			line);
	r = end_record(reader);
	if (text_starts_with(line, HEADER_RULE))
		reader->place = IN_HEADER;
	return r;
}

static void drop_open_sample(struct reader *reader)
{
	size_t last = --reader->samples.list.count;

	while (reader->waiting.count &&
	       reader->waiting.items[reader->waiting.count - 1].sample == last)
		reader->waiting.count--;
	reader->place = BETWEEN_SAMPLES;
}

/* A last line without a line break may be whole, as an editor leaves it, or cut short. */
static int add_unended_line(struct reader *reader, const char *line)
{
	int r = add_line(reader, line);
	bool is_in_sample = reader->place == IN_SAMPLE;

	if (r == 0 && is_in_sample && reader->has_files && !reader->ends_in_file)
		drop_open_sample(reader);
	else if (r != -EBADMSG || !reader->samples.list.count)
		return r;
	log_warning(
		"the text of \"perf script\" stops early, within line %llu: it is still being written, or was cut short; using its whole samples",
		reader->input->line);
	reader->profile->is_partial = true;
	return 0;
}

/* Puts the kernel's frames of each sample that waited for its user stack on top of that. */
static int join_deferred_stacks(struct reader *reader)
{
	struct profile *profile = reader->profile;
	AUTO_FREE u32 *frames = xcalloc(PROFILE_MAX_DEPTH, sizeof(u32));
	int r = 0;

	for (size_t i = 0; i < reader->waiting.count && r == 0; i++) {
		const struct waiting_sample *waiting = &reader->waiting.items[i];
		u32 *stack = &reader->samples.list.items[waiting->sample].stack;
		u32 joined =
			((struct deferred *)pool_at(&reader->deferred, waiting->deferred))->stack;
		u32 count = 0;

		for (u32 id = *stack; id; id = profile_stack(profile, id)->parent)
			frames[count++] = profile_stack(profile, id)->frame;
		if (!joined || profile_stack(profile, joined)->depth + count > PROFILE_MAX_DEPTH)
			continue;
		while (count)
			joined = profile_add_stack(profile, joined, frames[--count]);
		*stack = joined;
		r = check_memory(profile, 0, reader->error);
	}
	return r;
}

static void reader_release(struct reader *reader)
{
	free(reader->samples.list.items);
	free(reader->calls.items);
	free(reader->waiting.items);
	pool_release(&reader->frames);
	pool_release(&reader->deferred);
}

int read_perf_script(struct text_input *input, const char *event, struct profile *profile,
		     struct error *error)
{
	CLEANUP(reader_release)
	struct reader reader = {
		.input = input,
		.profile = profile,
		.error = error,
		.frames = POOL_KEYED(struct known_frame, frame),
		.deferred = POOL_KEYED(struct deferred, stack),
	};
	char *line;
	int r;

	for (; (r = text_input_line(input, &line, error)) > 0; input->line++) {
		bool is_ended = strchr(line, '\0') != text_input_data(input);

		if ((r = (is_ended ? add_line : add_unended_line)(&reader, line)) < 0)
			return r;
	}
	if (r < 0 || (r = end_record(&reader)) < 0 || (r = join_deferred_stacks(&reader)) < 0)
		return r;
	if (reader.lost)
		log_warning("perf lost %s records, which this profile lacks",
			    number_count((double)reader.lost).text);
	perf_samples_settle_times(&reader.samples);
	return perf_samples_add(&reader.samples, event, profile, error);
}

/* The first frame of a folded stack could look like a heading, but a count would follow. */
static bool begins_sample(const char *line)
{
	const char *last_word = strrchr(line, ' ');
	struct perf_heading heading;
	double count;

	return perf_parse_heading(line, false, &heading) &&
	       ((heading.has_time && !strchr(line, ';')) || !last_word ||
		!number_parse(last_word + 1, &count));
}

bool is_perf_script(const char *text)
{
	for (size_t length; *text; text += length + strspn(text + length, "\r\n")) {
		length = strcspn(text, "\r\n");

		AUTO_FREE char *line = allocated(strndup(text, length));

		if (text_starts_with(line, "# captured on") || begins_sample(line))
			return true;
		if (*line != '#' && line[strspn(line, " \t")])
			break;
	}
	return false;
}

u64 find_perf_script(const char *text)
{
	for (u64 number = 1; *text; number++) {
		size_t length = strcspn(text, "\r\n");
		AUTO_FREE char *line = allocated(strndup(text, length));
		struct perf_heading heading;

		if (perf_parse_heading(line, true, &heading) && heading.event.length)
			return number;
		text += length;
		text += text_starts_with(text, "\r\n") ? 2 : !!*text;
	}
	return 0;
}
