#include "cli/sources/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "cli/sources/input/foreign.h"
#include "cli/sources/input/text.h"
#include "lib/base/text.h"
#include "lib/encoding/decoder.h"

#define WHITE_SPACE " \t\r\n"

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

static ssize_t read_head(int fd, char *head, size_t size)
{
	size_t have = 0;

	while (have < size) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, head + have, size - have));

		if (got < 0)
			return -errno;
		if (got == 0)
			break;
		have += got;
	}
	return (ssize_t)have;
}

/* A frame may begin with a brace too, as "{main}" does. */
static bool opens_json(const char *text)
{
	text += strspn(text, WHITE_SPACE);
	if (*text++ != '{')
		return false;
	text += strspn(text, WHITE_SPACE);
	return !*text || strchr("\"}", *text);
}

static void warn_of_event(const char *event)
{
	if (event)
		log_warning("--event is ignored for input that is not the text of \"perf script\"");
}

/* Returns `r`, and says instead of its cause what the file is, if that is known. */
static int explain_failure(int r, const char *head, size_t size, const char *text,
			   struct error *error)
{
	AUTO_FREE char *explanation = foreign_file_explain(head, size);
	u64 first_sample = text ? find_perf_script(text) : 0;

	if (first_sample > 1)
		return error_set(
			error, r,
			"the samples of \"perf script\" begin at line %llu, after other text such as a shell's prompt or a part of a sample; remove that",
			first_sample);
	if (!explanation && text)
		explanation = foreign_file_explain(text, strlen(text));
	return explanation ? error_set(error, -EMEDIUMTYPE, "%s", explanation) : r;
}

static int read_text(int fd, const char *head, size_t size, const char *event,
		     struct profile *profile, struct error *error)
{
	CLEANUP(text_input_release) struct text_input input = {};
	int r = text_input_open(&input, fd, (const u8 *)head, size, error);

	if (r < 0 || (r = text_input_need(&input, FOREIGN_HEAD_SIZE, error)) < 0)
		return explain_failure(r, head, size, NULL, error);

	AUTO_FREE char *text = allocated(strndup(text_input_data(&input), FOREIGN_HEAD_SIZE));

	if (!opens_json(text) && is_perf_script(text))
		return read_perf_script(&input, event, profile, error);
	r = opens_json(text) ? read_json(&input, profile, error)
			     : read_folded(&input, profile, error);
	if (r < 0)
		return explain_failure(r, head, size, text, error);
	warn_of_event(event);
	return 0;
}

int input_read(int fd, const char *event, struct profile *profile, struct error *error)
{
	AUTO_FREE char *head = xcalloc(FOREIGN_HEAD_SIZE, 1);
	ssize_t size = read_head(fd, head, FOREIGN_HEAD_SIZE);

	if (size < 0)
		return error_set(error, (int)size, "%s", strerror((int)-size));
	if (size == 0)
		return error_set(error, -ENODATA,
				 "it is empty; make a recording with \"thprofctl record\"");
	/* With a damaged or missing end of the magic it is still no text. */
	if (memcmp(head, STREAM_MAGIC, MIN(size, STREAM_MAGIC_SIZE - 1)) != 0)
		return read_text(fd, head, size, event, profile, error) ?: 1;
	warn_of_event(event);
	return decode_recording(fd, head, size, profile, error);
}

static int explain_open_failure(const char *path, int error)
{
	const char *advice = "";

	if (error == ENOENT)
		advice = "; make a recording with \"thprofctl record\", or name another file";
	else if (error == EACCES)
		advice = "; a recording is private to the user who made it";
	return log_error(-error, "cannot open %s: %s%s", path, strerror(error), advice);
}

int input_load(const char *path, const char *event, struct profile *profile)
{
	bool is_stdin = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct error error;

	if (!is_stdin && fd < 0)
		return explain_open_failure(path, errno);

	int r = input_read(is_stdin ? STDIN_FILENO : fd, event, profile, &error);

	if (r < 0)
		return log_error(r, "cannot read %s: %s", input_name(path), error.text);
	profile->is_partial |= r == 0;
	if (r == 0)
		log_warning(
			"%s stops early: it is still being recorded, or was cut short; using its whole chunks",
			input_name(path));
	return 0;
}
