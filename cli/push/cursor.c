#include "cli/push/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

#define NAME "push-cursor.json"
#define NEW_NAME NAME ".new"
#define VERSION 1
#define MEMBERS "s:i, s:s, s:I, s:I, s:I, s:I, s:I"
#define MAX_FILE_SIZE (4 * KIB)

static int open_directory(const char *path)
{
	AUTO_FREE char *parents = xasprintf("%s/", path);

	for (char *slash = parents; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (access(parents, F_OK) < 0 && mkdir(parents, 0700) < 0 && errno != EEXIST)
			return -errno;
	}

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || access(path, W_OK) < 0 ? -errno : take_fd(&fd);
}

static int parse(struct push_cursor *cursor, const char *text, struct error *error)
{
	json_error_t cause;
	AUTO_JSON json_t *object = json_loads(text, JSON_REJECT_DUPLICATES, &cause);
	json_int_t offset, until, rows, since, next, batch = 0;
	const char *segment;
	int version;

	if (message_number(object, "version") > VERSION)
		return error_set(error, -EINVAL, "a newer thprof wrote it");
	if (!object ||
	    json_unpack_ex(object, &cause, 0, "{" MEMBERS ", s?I}", "version", &version, "segment",
			   &segment, "offset", &offset, "until", &until, "rows", &rows, "since_ns",
			   &since, "next_ns", &next, "batch_ns", &batch) < 0)
		return error_set(error, -EINVAL, "%s", cause.text);
	if (!text_ends_with(segment, ".data") || strlen(segment) >= sizeof(cursor->segment))
		return error_set(error, -EINVAL, "its segment is no file of the history");
	if ((offset | until | rows | since | next | batch) < 0 || (until ? until <= offset : rows))
		return error_set(error, -EINVAL, "its values do not fit together");
	/* The first release had no batch_ns, and gave each profile the next millisecond. */
	*cursor = (struct push_cursor){ "", offset, until, rows, since, next, batch ?: next };
	snprintf(cursor->segment, sizeof(cursor->segment), "%s", segment);
	return 0;
}

int cursor_file_open(struct cursor_file *file, const char *directory)
{
	AUTO_FREE char *path = xasprintf("%s/" NAME, directory);
	char text[MAX_FILE_SIZE];
	struct error error;

	*file = (struct cursor_file){ .directory = open_directory(directory), .path = directory };
	if (file->directory < 0)
		return log_error(file->directory,
				 "cannot keep the cursor in %s: %s; choose another --state-dir",
				 directory, strerror(-file->directory));
	if (flock(file->directory, LOCK_EX | LOCK_NB) < 0)
		return log_error(
			-errno, "cannot lock %s: %s; give each push a --state-dir of its own",
			directory,
			errno == EWOULDBLOCK ? "another program uses it" : strerror(errno));

	int r = read_short_file(path, text, sizeof(text));

	if (r < 0)
		return r == -ENOENT ? 0 : log_error(r, "cannot read %s: %s", path, strerror(-r));
	if (parse(&file->saved, text, &error) < 0)
		return log_error(
			-EINVAL,
			"cannot read the cursor %s: %s; remove it, and say with --since where to go on",
			path, error.text);
	return 0;
}

int replace_file(int directory, const char *name, const char *new_name, const void *data,
		 size_t size)
{
	AUTO_CLOSE int fd = openat(directory, new_name,
				   O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	int r = fd < 0 ? -errno : write_all(fd, data, size);

	if (r < 0)
		return r;
	if (fdatasync(fd) < 0 || renameat(directory, new_name, directory, name) < 0 ||
	    fsync(directory) < 0)
		return -errno;
	return 0;
}

static bool is_at_its_path(const struct cursor_file *file)
{
	struct stat held, named;

	return fstat(file->directory, &held) == 0 && stat(file->path, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* Goes over to the directory that has the path now, in which nothing is saved yet. */
static int follow_path(struct cursor_file *file)
{
	if (is_at_its_path(file))
		return 0;

	AUTO_CLOSE int directory = open_directory(file->path);
	int r = directory < 0 ? directory : flock(directory, LOCK_EX | LOCK_NB) < 0 ? -errno : 0;

	if (r < 0)
		return log_error(
			r,
			"cannot save the cursor in %s, which was removed or replaced: %s; nothing is sent until it can be, or push is restarted",
			file->path, r == -EWOULDBLOCK ? "another program uses it" : strerror(-r));
	log_warning(
		"%s was removed or replaced; the cursor is saved there again, but refused profiles that waited in it are given up",
		file->path);
	closep(&file->directory);
	file->directory = take_fd(&directory);
	file->saved = (struct push_cursor){};
	return 0;
}

int cursor_file_save(struct cursor_file *file, const struct push_cursor *cursor)
{
	int r = follow_path(file);

	if (r < 0 || memcmp(cursor, &file->saved, sizeof(*cursor)) == 0)
		return r;

	AUTO_JSON json_t *object = allocated(json_pack(
		"{" MEMBERS ", s:I}", "version", VERSION, "segment", cursor->segment, "offset",
		(json_int_t)cursor->offset, "until", (json_int_t)cursor->until, "rows",
		(json_int_t)cursor->rows, "since_ns", (json_int_t)cursor->since_ns, "next_ns",
		(json_int_t)cursor->next_ns, "batch_ns", (json_int_t)cursor->batch_ns));
	AUTO_FREE char *text = allocated(json_dumps(object, JSON_INDENT(2)));
	AUTO_FREE char *lines = xasprintf("%s\n", text);

	r = replace_file(file->directory, NAME, NEW_NAME, lines, strlen(lines));
	if (r < 0)
		return log_error(
			r, "cannot save the cursor in %s: %s; nothing is sent until it can be",
			file->path, strerror(-r));
	file->saved = *cursor;
	return 0;
}

void cursor_file_close(struct cursor_file *file)
{
	closep(&file->directory);
}
