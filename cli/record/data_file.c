#include "cli/record/data_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/parse.h"
#include "lib/encoding/chunk.h"

static int fail(const struct data_file *file, int error)
{
	bool full = error == ENOSPC || error == EDQUOT;

	return log_error(-error, "cannot write %s: %s; %schoose another place with -o", file->name,
			 strerror(error), full ? "free some space, or " : "");
}

static void give_to_sudo_user(const struct data_file *file)
{
	u64 user, group;

	if (geteuid() == 0 &&
	    parse_number(getenv("SUDO_UID") ?: "", 0, UINT32_MAX - 1, &user) == 0 &&
	    parse_number(getenv("SUDO_GID") ?: "", 0, UINT32_MAX - 1, &group) == 0 &&
	    fchown(file->fd, user, group) < 0)
		log_warning("%s stays root's: %s", file->name, strerror(errno));
}

static int create(struct data_file *file)
{
	struct stat status;
	bool exists = stat(file->name, &status) == 0;

	if (!exists && errno != ENOENT)
		return -errno;
	if (exists && !S_ISREG(status.st_mode)) {
		file->fd = open(file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return file->fd < 0 ? -errno : 0;
	}
	file->path = (exists ? realpath(file->name, NULL) : NULL) ?: xstrdup(file->name);

	AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", file->path);

	file->fd = mkostemp(temporary, O_CLOEXEC);
	if (file->fd < 0)
		return -errno;
	file->temporary = TAKE_PTR(temporary);
	give_to_sudo_user(file);
	return 0;
}

static int write_header(struct data_file *file, enum value_type type)
{
	AUTO_BUFFER struct buffer header = {};

	stream_add_versioned_header(&header,
				    type == VALUE_MEMORY ? STREAM_VERSION_TYPED : STREAM_VERSION);
	return data_file_write(file, header.data, header.size);
}

int data_file_open(struct data_file *file, const char *name, enum value_type type)
{
	bool is_stdout = strcmp(name, "-") == 0;

	file->name = is_stdout ? "standard output" : name;
	if (is_stdout)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

	int r = is_stdout ? 0 : create(file);

	if (r < 0)
		return fail(file, -r);
	if (isatty(file->fd))
		return log_error(-EINVAL,
				 "a recording is binary, and %s is a terminal; give a file with -o",
				 file->name);
	return write_header(file, type);
}

int data_file_open_new(struct data_file *file, const char *name, enum value_type type)
{
	file->name = name;
	file->fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (file->fd < 0)
		return errno == EEXIST ? -EEXIST : fail(file, errno);
	file->path = xstrdup(name);
	give_to_sudo_user(file);
	return write_header(file, type);
}

int data_file_write(struct data_file *file, const void *data, size_t size)
{
	int r = write_all(file->fd, data, size);

	return r < 0 ? fail(file, -r) : 0;
}

int data_file_publish(struct data_file *file)
{
	if (!file->temporary)
		return 0;

	AUTO_FREE char *old = xasprintf("%s.old", file->path);

	file->kept_old = rename(file->path, old) == 0;
	if (!file->kept_old && errno != ENOENT)
		return log_error(-errno, "cannot keep %s as %s: %s; choose another place with -o",
				 file->name, old, strerror(errno));
	if (rename(file->temporary, file->path) < 0)
		return fail(file, errno);
	free(TAKE_PTR(file->temporary));
	return 0;
}

void data_file_withdraw(struct data_file *file)
{
	if (!file->path)
		return;

	AUTO_FREE char *old = xasprintf("%s.old", file->path);

	if (file->kept_old)
		rename(old, file->path);
	else if (!file->temporary)
		unlink(file->path);
}

int data_file_finish(struct data_file *file)
{
	return close(take_fd(&file->fd)) < 0 ? fail(file, errno) : 0;
}

void data_file_release(struct data_file *file)
{
	closep(&file->fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = DATA_FILE_INIT;
}
