#include "cli/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/encoding/decoder.h"

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

int input_read(int fd, struct profile *profile, struct error *error)
{
	return decode_recording(fd, "", 0, profile, error);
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
	if (r == 0)
		log_warning(
			"%s stops early: it is still being recorded, or was cut short; using its whole chunks",
			input_name(path));
	return 0;
}
