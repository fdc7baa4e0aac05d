#include "daemon/runtimes/perf_map/reader.h"

#include <string.h>
#include <sys/stat.h>

#include "daemon/monitor/channel.h"

#define TAIL_SIZE 512

static void reopen(struct perf_reader *reader)
{
	struct monitor_request request = {
		.type = REQUEST_PERF_MAP,
		.perf_map = { reader->start_ns, reader->pid },
	};
	struct monitor_reply reply;
	int fd;

	if (channel_ask(reader->channel, &request, &reply, &fd) < 0 || fd < 0)
		return;
	closep(&reader->fd);
	reader->fd = fd;
}

/* The JVM writes its map anew each time, into the same file. */
static bool has_only_grown(const struct perf_reader *reader, const struct stat *status)
{
	const struct buffer *tail = &reader->tail;
	u8 now[TAIL_SIZE];

	return status->st_ino == reader->inode &&
	       (!tail->size ||
		(pread(reader->fd, now, tail->size, (off_t)(reader->offset - tail->size)) ==
			 (ssize_t)tail->size &&
		 memcmp(now, tail->data, tail->size) == 0));
}

void perf_reader_read(struct perf_reader *reader)
{
	struct buffer *bytes = &reader->bytes, *tail = &reader->tail;
	struct stat status;

	reopen(reader);
	reader->starts_over = false;
	if (reader->fd < 0 || fstat(reader->fd, &status) < 0)
		return;
	if (!has_only_grown(reader, &status)) {
		reader->starts_over = true;
		reader->inode = status.st_ino;
		reader->offset = tail->size = 0;
	}
	if ((u64)status.st_size <= reader->offset)
		return;

	size_t wanted = MIN(status.st_size - reader->offset, PERF_READ_SIZE);
	ssize_t got =
		pread(reader->fd, buffer_reserve(bytes, wanted), wanted, (off_t)reader->offset);

	if (got <= 0)
		return;
	bytes->size = got;
	reader->offset += got;
	buffer_add(tail, bytes->data + got - MIN(got, TAIL_SIZE), MIN(got, TAIL_SIZE));
	if (tail->size > TAIL_SIZE)
		buffer_drop(tail, tail->size - TAIL_SIZE);
}

void perf_reader_release(struct perf_reader *reader)
{
	closep(&reader->fd);
	buffer_release(&reader->tail);
	buffer_release(&reader->bytes);
}
