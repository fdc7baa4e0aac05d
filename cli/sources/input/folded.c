/* Reads folded text: on each line, frames between semicolons, then a blank and a count. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/print/words.h"
#include "cli/sources/input/text.h"
#include "lib/base/parse.h"
#include "lib/base/text.h"
#include "lib/encoding/records.h"

#define MAX_COUNT 1e18

struct reader {
	struct text_input *input;
	struct profile *profile;
	struct error *error;
	struct pool frames; /* of struct known_frame */
	u64 stacks, stacks_with_two_counts, comments;
};

struct known_frame {
	u32 text, frame;
};

#define LINE_ERROR(reader, ...) TEXT_LINE_ERROR((reader)->input, (reader)->error, __VA_ARGS__)

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Cuts the blanks off the text that ends at `end`. */
static char *trim(char *text, char *end)
{
	while (end > text && is_blank(end[-1]))
		end--;
	*end = '\0';
	while (is_blank(*text))
		text++;
	return text;
}

static char *last_word(char *text)
{
	char *word = text + strlen(text);

	while (word > text && !is_blank(word[-1]))
		word--;
	return word;
}

/* After the last frame, `rest` is NULL. One that follows a last semicolon is blank, but is there.
 */
static char *next_frame(char **rest)
{
	char *frame = strsep(rest, ";");

	return trim(frame, strchr(frame, '\0'));
}

static bool is_marker(const char *text)
{
	static const char *const markers[] = {
		MARKER_LOST,	MARKER_TRUNCATED, MARKER_UNSAMPLED,	MARKER_NO_FRAMES,
		MARKER_BLOCKED, MARKER_RUNNABLE,  MARKER_UNKNOWN_STATE, MARKER_PRUNED,
	};

	for (size_t i = 0; i < ARRAY_SIZE(markers); i++)
		if (strcmp(text, markers[i]) == 0)
			return true;
	return false;
}

/* Of the kinds that have no suffix. A Python frame is "run (orders.py)" or "run (<string>)". */
static enum function_kind kind_by_form(const char *text)
{
	if (strcmp(text, WHOLE_KERNEL) == 0)
		return FUNCTION_KERNEL;
	if (!strstr(text, " ("))
		return FUNCTION_NATIVE;
	for (u32 kind = 0; kind < FUNCTION_KINDS; kind++) {
		for (const char *const *at = function_kinds[kind].script_extensions; at && *at;
		     at++) {
			AUTO_FREE char *ending = xasprintf("%s)", *at);

			if (text_ends_with(text, ending))
				return kind;
		}
	}
	if (text_ends_with(text, ")") && strstr(text, " (node:"))
		return FUNCTION_JAVASCRIPT;
	/* Python's code without a file, such as "<string>". */
	if (text_ends_with(text, ">)") && strstr(text, " (<"))
		return FUNCTION_PYTHON;
	return FUNCTION_NATIVE;
}

static u32 new_frame(struct profile *profile, const char *text)
{
	struct profile_function function = { .kind = kind_by_form(text) };
	size_t length = strlen(text);

	if (is_marker(text))
		return profile_add_marker(profile, text);
	for (u32 kind = 0; kind < FUNCTION_KINDS; kind++) {
		const char *suffix = kind_suffix(kind);

		if (*suffix && text_ends_with(text, suffix) && strcmp(text, suffix) != 0) {
			function.kind = kind;
			length -= strlen(suffix);
		}
	}
	function.name = string_pool_intern(&profile->strings, text, length);
	return profile_add_frame(profile, &(struct profile_frame){ .function = profile_add_function(
									   profile, &function) });
}

static u32 add_frame(struct reader *reader, const char *text)
{
	u32 id = profile_add_string(reader->profile, text);
	struct known_frame *known = pool_get(&reader->frames, &id);

	if (!known->frame)
		known->frame = new_frame(reader->profile, text);
	return known->frame;
}

/* A process or a thread as "export --per-thread" labels it: "name (815)" or "name (815#2)". */
struct label {
	const char *name;
	const char *next; /* the text after its semicolon, or NULL */
	size_t name_length;
	u64 id, reuse;
};

static bool parse_label(const char *text, struct label *label)
{
	const char *semicolon = strchr(text, ';'), *end = semicolon ?: strchr(text, '\0');

	while (is_blank(*text))
		text++;
	while (end > text && is_blank(end[-1]))
		end--;

	const char *open = memrchr(text, '(', end - text);
	char digits[24], *reuse = digits;

	if (!open || open - text < 2 || open[-1] != ' ' || end[-1] != ')' ||
	    (size_t)(end - open) > sizeof(digits) || (size_t)(end - text) > RECORD_MAX_STRING)
		return false;
	*(char *)mempcpy(digits, open + 1, end - open - 2) = '\0';
	*label = (struct label){ .name = text,
				 .next = semicolon ? semicolon + 1 : NULL,
				 .name_length = open - text - 1 };
	return parse_number(strsep(&reuse, "#"), 0, UINT32_MAX, &label->id) == 0 &&
	       (!reuse || parse_number(reuse, 2, UINT32_MAX, &label->reuse) == 0);
}

/* Takes the two labels that a line may begin with; returns their thread, or 0. */
static u32 take_thread(struct profile *profile, char **rest)
{
	struct label process, thread;

	if (!parse_label(*rest, &process) || !process.next || !parse_label(process.next, &thread))
		return 0;

	struct profile_thread entry = {
		.start_ns = thread.reuse,
		.process_start_ns = process.reuse,
		.pid = process.id,
		.tid = thread.id,
	};

	entry.process = string_pool_intern(&profile->strings, process.name, process.name_length);
	entry.name = string_pool_intern(&profile->strings, thread.name, thread.name_length);
	*rest = thread.next ? *rest + (thread.next - *rest) : NULL;
	profile->grouping = GROUP_THREAD;
	return profile_add_thread(profile, &entry);
}

static int add_stack(struct reader *reader, char *rest, double count)
{
	struct profile_sample sample = { .count = count };

	if (*rest)
		sample.thread = take_thread(reader->profile, &rest);
	else
		rest = NULL;
	for (u32 depth = 1; rest; depth++) {
		const char *name = next_frame(&rest);

		if (depth > PROFILE_MAX_DEPTH)
			return LINE_ERROR(reader, "has more than the limit of %u frames",
					  PROFILE_MAX_DEPTH);
		if (strlen(name) > RECORD_MAX_STRING)
			return LINE_ERROR(reader, "has a frame longer than the limit of %llu KiB",
					  RECORD_MAX_STRING / KIB);
		sample.stack = profile_add_stack(reader->profile, sample.stack,
						 add_frame(reader, name_or_unnamed(name)));
	}
	profile_add_sample(reader->profile, &sample);
	return check_memory(reader->profile, 0, reader->error);
}

static int add_line(struct reader *reader, char *line)
{
	char *text = trim(line, strchr(line, '\0')), *word = last_word(text);
	double count, other;

	if (!*text)
		return 0;
	if (text[0] == '#' && (!text[1] || is_blank(text[1]))) {
		reader->comments++;
		return 0;
	}
	if (word == line || !number_parse(word, &count))
		return LINE_ERROR(
			reader,
			"ends in \"%.40s\", not in a blank and a count such as 12 or 0.5; %s", word,
			reader->stacks ? "mend or remove the line"
				       : "the input must be " INPUT_KINDS
					 " such as \"main;work 12\"");
	if (count > MAX_COUNT)
		return LINE_ERROR(reader, "has a count above the limit of %g", MAX_COUNT);

	text = trim(text, word);
	word = last_word(text);
	reader->stacks++;
	reader->stacks_with_two_counts += word != text && number_parse(word, &other);
	return add_stack(reader, text, count);
}

static int read_lines(struct reader *reader)
{
	char *line;
	int r;

	for (; (r = text_input_line(reader->input, &line, reader->error)) > 0;
	     reader->input->line++)
		if ((r = add_line(reader, line)) < 0)
			break;
	return r;
}

int read_folded(struct text_input *input, struct profile *profile, struct error *error)
{
	struct reader reader = {
		.input = input,
		.profile = profile,
		.error = error,
		.frames = POOL_KEYED(struct known_frame, frame),
	};
	int r = read_lines(&reader);

	pool_release(&reader.frames);
	if (r < 0)
		return r;
	if (reader.comments)
		log_info("lines skipped as comments, since they begin with \"# \": %llu",
			 reader.comments);
	if (reader.stacks && reader.stacks_with_two_counts == reader.stacks)
		log_warning(
			"every line ends in two numbers, as in a diff; the second is read as the count, and the first as part of a name");
	return 0;
}
