#include "cli/print/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

static int write_error(const char *path, int error)
{
	return log_error(-error, "cannot write %s: %s; choose another place with -o", path,
			 strerror(error));
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static FILE *open_file(struct output *output)
{
	const char *path = output->path;
	struct stat old;
	bool exists = lstat(path, &old) == 0;

	/* A device, a pipe or a link is written through: renaming would replace it. */
	if (exists && !S_ISREG(old.st_mode))
		return fopen(path, "we");
	if (exists && access(path, W_OK) < 0)
		return NULL;

	AUTO_FREE char *temporary =
		xasprintf("%.*s.thprof-XXXXXX", (int)(text_basename(path) - path), path);
	int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd < 0)
		return NULL;
	output->temporary = TAKE_PTR(temporary);
	fchmod(fd, exists ? old.st_mode & 0777 : default_mode());
	return allocated(fdopen(fd, "w"));
}

int output_open(struct output *output, const char *path, bool binary)
{
	if (!path || strcmp(path, "-") == 0) {
		output->file = stdout;
	} else {
		output->path = xstrdup(path);
		output->file = open_file(output);
		if (!output->file)
			return write_error(path, errno ?: EIO);
	}
	if (binary && isatty(fileno(output->file)))
		return log_error(
			-ENOTTY,
			"this format is binary, so it is not written to a terminal; use -o FILE");
	__fsetlocking(output->file, FSETLOCKING_BYCALLER);
	return 0;
}

int output_commit(struct output *output)
{
	/* main() checks stdout, for every command. */
	if (!output->path)
		return 0;

	bool failed = ferror(output->file);

	if (fclose(TAKE_PTR(output->file)) != 0 || failed ||
	    (output->temporary && rename(output->temporary, output->path) < 0))
		return write_error(output->path, errno ?: EIO);
	free(TAKE_PTR(output->temporary));
	return 0;
}

void output_release(struct output *output)
{
	if (output->file && output->path)
		fclose(output->file);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	*output = (struct output){};
}

int output_spare_input(const char *path, const char *input)
{
	struct stat from, to;

	if (!path || stat(path, &to) < 0 || !S_ISREG(to.st_mode) ||
	    (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &from) : stat(input, &from)) < 0 ||
	    from.st_dev != to.st_dev || from.st_ino != to.st_ino)
		return 0;
	return log_error(-EEXIST, "%s is also the input, which would be lost; give -o another name",
			 path);
}
