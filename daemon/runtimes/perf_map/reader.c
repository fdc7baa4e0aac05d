#include "daemon/runtimes/perf_map/reader.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define TAIL_SIZE 512

void perf_reader_init(struct perf_reader *reader, int channel, u32 pid, u64 start_ns)
{
	*reader = (struct perf_reader){ .channel = channel, .pid = pid, .start_ns = start_ns };
	for (int i = 0; i < PERF_MAP_SOURCES; i++)
		reader->files[i].fd = -1;
}

static void release_file(struct perf_file *file)
{
	closep(&file->fd);
	buffer_release(&file->tail);
	buffer_release(&file->bytes);
	*file = (struct perf_file){ .fd = -1 };
}

static void start_over(struct perf_reader *reader)
{
	for (int i = 0; i < PERF_MAP_SOURCES; i++) {
		release_file(&reader->files[i]);
		reader->files[i].starts_over = true;
	}
}

/* The monitor's descriptor for a map, or -1. */
static int ask(struct perf_reader *reader, u32 source, u64 *size_at_fork)
{
	struct monitor_request request = {
		.type = REQUEST_PERF_MAP,
		.perf_map = { reader->start_ns, reader->pid, source },
	};
	struct monitor_reply reply = {};
	int fd, r = channel_ask(reader->channel, &request, &reply, &fd);

	/* The maps were those of another program, which may even have had another user. */
	if (reply.image && reader->image && reply.image != reader->image)
		start_over(reader);
	reader->image = reply.image ?: reader->image;
	reader->is_gone |= r == -ESRCH;
	reader->has_called_exec |= r == -ECHILD;
	*size_at_fork = reply.file.version.size;
	return fd;
}

/* The process's own map is opened each time, and an inherited one only once. */
static void open_files(struct perf_reader *reader)
{
	bool inherits = false;

	/* Midway through exec, a process looks like one that is gone. */
	reader->is_gone = false;
	for (u32 i = 0; i < PERF_MAP_SOURCES && !reader->is_gone; i++) {
		struct perf_file *file = &reader->files[i];
		bool is_own = i == PERF_MAP_OWN;
		u64 size;

		if (!is_own && reader->has_called_exec)
			break;
		if ((!is_own && file->is_found) || (i == PERF_MAP_HELD && inherits)) {
			inherits = true;
			continue;
		}

		AUTO_CLOSE int fd = ask(reader, i, &size);

		if (fd >= 0) {
			closep(&file->fd);
			file->fd = take_fd(&fd);
			file->size_at_fork = size;
			file->is_found = true;
		}
		inherits |= !is_own && file->is_found;
	}
}

/* The JVM writes its map anew each time, into the same file. */
static bool has_only_grown(const struct perf_file *file, const struct stat *status)
{
	const struct buffer *tail = &file->tail;
	u8 now[TAIL_SIZE];

	return !tail->size || (status->st_ino == file->inode &&
			       pread(file->fd, now, tail->size,
				     (off_t)(file->offset - tail->size)) == (ssize_t)tail->size &&
			       memcmp(now, tail->data, tail->size) == 0);
}

static void read_file(struct perf_file *file, bool is_own)
{
	struct buffer *bytes = &file->bytes, *tail = &file->tail;
	struct stat status;

	if (file->fd < 0 || fstat(file->fd, &status) < 0)
		return;
	if (!has_only_grown(file, &status)) {
		/* A fork still has the code that it began with. */
		if (!is_own) {
			closep(&file->fd);
			return;
		}
		file->starts_over = true;
		file->offset = tail->size = 0;
	}
	file->inode = status.st_ino;
	if ((u64)status.st_size <= file->offset)
		return;

	size_t wanted = MIN(status.st_size - file->offset, PERF_READ_SIZE);
	ssize_t got = pread(file->fd, buffer_reserve(bytes, wanted), wanted, (off_t)file->offset);

	if (got <= 0)
		return;
	bytes->size = got;
	file->offset += got;
	buffer_add(tail, bytes->data + got - MIN(got, TAIL_SIZE), MIN(got, TAIL_SIZE));
	if (tail->size > TAIL_SIZE)
		buffer_drop(tail, tail->size - TAIL_SIZE);
}

void perf_reader_read(struct perf_reader *reader)
{
	for (int i = 0; i < PERF_MAP_SOURCES; i++)
		reader->files[i].starts_over = false;
	open_files(reader);
	for (int i = 0; i < PERF_MAP_SOURCES; i++) {
		struct perf_file *file = &reader->files[i];

		read_file(file, i == PERF_MAP_OWN);
		if (reader->is_gone && file->bytes.size < PERF_READ_SIZE)
			closep(&file->fd);
	}
}

void perf_reader_release(struct perf_reader *reader)
{
	for (int i = 0; i < PERF_MAP_SOURCES; i++)
		release_file(&reader->files[i]);
}
