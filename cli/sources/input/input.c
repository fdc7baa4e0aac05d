#include "cli/sources/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "cli/sources/input/text.h"
#include "lib/base/text.h"
#include "lib/encoding/decoder.h"

#define SNIFF_SIZE (4 * KIB)
#define WHITE_SPACE " \t\r\n"

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* Files that people are likely to try, each with the way out. */
static const struct {
	const char *magic, *explanation;
} foreign_files[] = {
	{ "PERFILE2",
	  "it is a recording of perf; fold it with \"perf script | stackcollapse-perf.pl\" first" },
	{ "\x1f\x8b",
	  "it is compressed with gzip; pipe it through zcat into \"-i -\", unless it is a pprof profile, which thprof only writes" },
	{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat into \"-i -\"" },
	{ "\3757zXZ", "it is compressed with xz; pipe it through xzcat into \"-i -\"" },
	{ "PK\3\4", "it is a zip archive; unpack it first" },
	{ "\177ELF",
	  "it is a program, not a profile; record one with \"thprofctl record -- PROGRAM\"" },
};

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

/* A frame may begin with a brace or a bracket too, as "{main}" and "[unknown]" do. */
static bool opens_json(const char *text, char bracket, const char *followers)
{
	text += strspn(text, WHITE_SPACE);
	if (*text++ != bracket)
		return false;
	text += strspn(text, WHITE_SPACE);
	return !*text || strchr(followers, *text);
}

static int read_text(int fd, const char *head, size_t size, struct profile *profile,
		     struct error *error)
{
	CLEANUP(text_input_release) struct text_input input = {};
	int r = text_input_open(&input, fd, (const u8 *)head, size, error);

	if (r < 0 || (r = text_input_need(&input, SNIFF_SIZE, error)) < 0)
		return r;
	if (opens_json(text_input_data(&input), '{', "\"}"))
		return read_json(&input, profile, error);
	if (opens_json(text_input_data(&input), '[', "{\""))
		return error_set(
			error, -EMEDIUMTYPE,
			"it is a JSON array, not a profile as \"thprofctl export --json\" writes it");
	return read_folded(&input, profile, error);
}

int input_read(int fd, struct profile *profile, struct error *error)
{
	char head[STREAM_MAGIC_SIZE + 1] = "";
	ssize_t size = read_head(fd, head, STREAM_MAGIC_SIZE);

	if (size < 0)
		return error_set(error, (int)size, "%s", strerror((int)-size));
	if (size == 0)
		return error_set(error, -ENODATA,
				 "it is empty; make a recording with \"thprofctl record\"");
	/* With a damaged or missing end of the magic it is still no text. */
	if (memcmp(head, STREAM_MAGIC, MIN(size, STREAM_MAGIC_SIZE - 1)) == 0)
		return decode_recording(fd, head, size, profile, error);
	for (size_t i = 0; i < ARRAY_SIZE(foreign_files); i++)
		if (text_starts_with(head, foreign_files[i].magic))
			return error_set(error, -EMEDIUMTYPE, "%s", foreign_files[i].explanation);
	return read_text(fd, head, size, profile, error) ?: 1;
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

int input_load(const char *path, struct profile *profile)
{
	bool is_stdin = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct error error;

	if (!is_stdin && fd < 0)
		return explain_open_failure(path, errno);

	int r = input_read(is_stdin ? STDIN_FILENO : fd, profile, &error);

	if (r < 0)
		return log_error(r, "cannot read %s: %s", input_name(path), error.text);
	profile->is_partial |= r == 0;
	if (r == 0)
		log_warning(
			"%s stops early: it is still being recorded, or was cut short; using its whole chunks",
			input_name(path));
	return 0;
}
