/*
 * No field is quoted, and a thread's name may look like any of them. So a heading is read outwards
 * from the one field that is unlike the others: its time or, failing that, its event.
 */
#include "cli/sources/input/perf_line.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define INLINED " (inlined)"
#define UNKNOWN "[unknown]"

/* A heading's fields begin within this many bytes. The kernel keeps 15 of a name. */
#define MAX_HEADING 512

/* perf prints a period in 10 columns, and an address in 16. */
#define PERIOD_COLUMNS 12
#define ADDRESS_COLUMNS 16

/* The times of "perf record --off-cpu" are made up, and lie beyond this. */
#define MAX_SECONDS (1ULL << 32)

bool words_are(struct words words, const char *text)
{
	return words.length && words.length == strlen(text) &&
	       memcmp(words.text, text, words.length) == 0;
}

static const char *end_of(struct words words)
{
	return words.text + words.length;
}

static struct words word_after(const char *at)
{
	at += strspn(at, BLANKS);
	return (struct words){ at, strcspn(at, BLANKS) };
}

static struct words trimmed(const char *start, const char *end)
{
	while (start < end && isblank((u8)*start))
		start++;
	while (end > start && isblank((u8)end[-1]))
		end--;
	return (struct words){ start, end - start };
}

static struct words word_before(const char *line, const char *at)
{
	const char *end = at;

	while (end > line && isblank((u8)end[-1]))
		end--;
	for (at = end; at > line && !isblank((u8)at[-1]);)
		at--;
	return (struct words){ at, end - at };
}

static bool consists_of(struct words word, const char *bytes)
{
	return word.length && strspn(word.text, bytes) >= word.length;
}

bool perf_take_seconds(const char **text, u64 *time_ns)
{
	size_t whole = strspn(*text, DIGITS);

	if (!whole || (*text)[whole] != '.')
		return false;

	const char *at = *text + whole + 1;
	size_t decimals = strspn(at, DIGITS);
	u64 seconds = strtoull(*text, NULL, 10);

	if (decimals != 6 && decimals != 9)
		return false;
	*time_ns = seconds * NS_PER_SEC + strtoull(at, NULL, 10) * (decimals == 6 ? NS_PER_US : 1);
	*time_ns = seconds < MAX_SECONDS ? *time_ns : PERF_NO_TIME;
	*text = at + decimals;
	return true;
}

/* perf prints -1 for the id of a thread that has just exited. */
static bool take_id(const char **at, u32 *id)
{
	size_t length = text_starts_with(*at, "-1") ? 2 : strspn(*at, DIGITS);
	u64 value = **at == '-' ? 0 : strtoull(*at, NULL, 10);

	*id = value;
	*at += length;
	return length && value <= INT32_MAX;
}

static bool parse_ids(struct words word, struct perf_heading *heading)
{
	const char *at = word.text;

	if (!take_id(&at, &heading->pid))
		return false;
	heading->tid = heading->pid;
	heading->has_pid = *at == '/';
	at += heading->has_pid;
	return (!heading->has_pid || take_id(&at, &heading->tid)) && at == end_of(word);
}

/* What stands before `end`. The fields "misc" and "tod" are skipped. */
static bool parse_thread(const char *line, const char *end, struct perf_heading *heading)
{
	struct words word = word_before(line, end);

	if (consists_of(word, DIGITS ":.") && memchr(word.text, ':', word.length))
		word = word_before(line, word_before(line, word.text).text);
	if (consists_of(word, "KUHGgMESp"))
		word = word_before(line, word.text);
	if (word.length > 2 && word.text[0] == '[' && end_of(word)[-1] == ']') {
		const char *at = word.text + 1;

		if (consists_of((struct words){ at, word.length - 2 }, DIGITS) &&
		    take_id(&at, &heading->cpu))
			heading->cpu++;
		word = word_before(line, word.text);
	}
	heading->comm = trimmed(line, word.text);
	return word.length && parse_ids(word, heading);
}

static bool is_event(struct words word)
{
	return word.length > 1 && end_of(word)[-1] == ':' && !consists_of(word, DIGITS ".:") &&
	       !text_starts_with(word.text, "PERF_RECORD_");
}

static void parse_event(const char *at, struct perf_heading *heading)
{
	struct words word = word_after(at), next = word_after(end_of(word));

	if (consists_of(word, DIGITS) &&
	    (is_event(next) || !next.length || end_of(word) - at <= PERIOD_COLUMNS)) {
		heading->period = strtoull(word.text, NULL, 10);
		word = next;
	}
	if (is_event(word)) {
		heading->event = (struct words){ word.text, word.length - 1 };
		word = word_after(end_of(word));
	}
	heading->rest = word.text;
}

static bool parse_at_time(const char *line, struct words word, struct perf_heading *heading)
{
	const char *at = word.text;

	*heading = (struct perf_heading){ .has_time = true };
	if (!perf_take_seconds(&at, &heading->time_ns) || *at != ':' || at + 1 != end_of(word) ||
	    !parse_thread(line, word.text, heading))
		return false;
	parse_event(at + 1, heading);
	return true;
}

static bool parse_at_event(const char *line, struct words word, struct perf_heading *heading)
{
	struct words period = word_before(line, word.text);

	*heading = (struct perf_heading){ .time_ns = PERF_NO_TIME };
	if (!is_event(word) || !consists_of(period, DIGITS) ||
	    !parse_thread(line, period.text, heading))
		return false;
	parse_event(period.text, heading);
	return true;
}

typedef bool heading_parser(const char *line, struct words word, struct perf_heading *heading);

static bool find_heading(const char *line, heading_parser *parse, struct perf_heading *heading)
{
	for (struct words word = word_after(line); word.length && word.text - line < MAX_HEADING;
	     word = word_after(end_of(word)))
		if (parse(line, word, heading))
			return true;
	return false;
}

bool perf_parse_heading(const char *line, bool needs_time, struct perf_heading *heading)
{
	return find_heading(line, parse_at_time, heading) ||
	       (!needs_time && find_heading(line, parse_at_event, heading));
}

/* Where a text that ends in "+0x1f" would end without that. */
static const char *before_offset(struct words words)
{
	const char *at = end_of(words);

	while (at > words.text && isxdigit((u8)at[-1]))
		at--;
	return at < end_of(words) && at - words.text >= 3 && memcmp(at - 3, "+0x", 3) == 0
		       ? at - 3
		       : end_of(words);
}

/* Both a symbol and a path may have blanks and parentheses, but only a path begins so. */
static const char *find_file(struct words words)
{
	if (!words.length || end_of(words)[-1] != ')')
		return NULL;

	const char *found = NULL;

	for (const char *at = words.text; at < end_of(words); at++) {
		if (*at != '(' || (at > words.text && at[-1] != ' '))
			continue;

		struct words symbol = { words.text, at - words.text - (at > words.text) };

		if (before_offset(symbol) != end_of(symbol) || words_are(symbol, UNKNOWN))
			return at;
		if (at[1] == '/' || at[1] == '[')
			found = at;
	}
	return found;
}

static bool is_address(struct words word)
{
	return word.length <= 16 && consists_of(word, HEX_DIGITS);
}

/* Where the labelled fields begin that perf prints after a frame, or else the text's end. */
static const char *find_trailer(const char *text)
{
	static const char *const labels[] = { " ilen: ", " insn: ", " ABI:" };
	const char *found = strchr(text, '\0');

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		found = memmem(text, found - text, labels[i], strlen(labels[i])) ?: found;
	return found;
}

bool perf_is_trailer(const char *line)
{
	return (line[0] == '|' && isdigit((u8)line[1])) ||
	       (*line && !trimmed(line, find_trailer(line)).length);
}

/* Other fields have no label, as "phys_addr" and "brstack", and are known by following the file. */
static struct words without_trailer(const char *text)
{
	struct words words = trimmed(text, find_trailer(text));
	const char *last = memrchr(words.text, ')', words.length);

	if (!last || !isblank((u8)last[1]) || before_offset(words) != end_of(words))
		return words;

	struct words frame = trimmed(words.text, last + 1);

	return find_file(frame) ? frame : words;
}

bool perf_parse_source(const char *line, struct words *file, u32 *number)
{
	struct words words = trimmed(line, find_trailer(line));
	const char *colon = memrchr(words.text, ':', words.length);
	const char *at = colon ? colon + 1 : NULL;

	if (!at || !take_id(&at, number) || (*at && !isblank((u8)*at)))
		return false;
	*file = trimmed(words.text, colon);
	return *number && file->length && !words_are(*file, "??");
}

bool perf_is_aligned_frame(const char *frame)
{
	const char *start = frame;

	/* The heading's time or event precedes it. */
	while (start[-1] == ' ')
		start--;
	return end_of(word_after(frame)) - start > ADDRESS_COLUMNS;
}

bool perf_parse_frame(const char *line, struct perf_frame *frame)
{
	struct words address = word_after(line);

	if (!is_address(address))
		return false;

	struct words rest = without_trailer(end_of(address));
	size_t mark = strlen(INLINED);

	*frame = (struct perf_frame){ .address = strtoull(address.text, NULL, 16) };
	frame->is_inlined = rest.length > mark && memcmp(end_of(rest) - mark, INLINED, mark) == 0;
	rest.length -= frame->is_inlined ? mark : 0;

	const char *file = find_file(rest);
	struct words symbol = trimmed(rest.text, file ?: end_of(rest));

	frame->symbol = trimmed(symbol.text, before_offset(symbol));
	frame->has_file = file;
	frame->is_plain = !file && frame->symbol.length == symbol.length;
	if (file) /* The field "dsoff" adds an offset here too. */
		frame->file = trimmed(file + 1, before_offset(trimmed(file + 1, end_of(rest) - 1)));
	if (words_are(frame->symbol, UNKNOWN))
		frame->symbol.length = 0;
	if (words_are(frame->file, UNKNOWN))
		frame->file.length = 0;
	return true;
}

const char *perf_find_own_frame(const char *rest)
{
	const char *found = rest, *end = end_of(word_after(rest));

	for (struct words word = word_after(end); word.length; word = word_after(end)) {
		if (is_address(word) && end_of(word) - end > ADDRESS_COLUMNS)
			found = word.text;
		end = end_of(word);
	}
	return found;
}
