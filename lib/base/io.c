#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/parse.h"

static s64 monotonic_offset, boottime_offset;

int write_all(int fd, const void *data, size_t size)
{
	for (const char *at = data; size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, size));

		if (written < 0)
			return -errno;
		at += written;
		size -= written;
	}
	return 0;
}

int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EBADFD;

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

const char *open_regular_error(int error)
{
	return error == -EBADFD ? "it is not a regular file" : strerror(-error);
}

int read_short_file(const char *path, char *text, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (length < 0) {
		text[0] = '\0';
		return -errno;
	}
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return 0;
}

int read_number_file(const char *path, u64 min, u64 max, u64 *value)
{
	char text[32];

	return read_short_file(path, text, sizeof(text)) ?: parse_number(text, min, max, value);
}

u64 clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

/* Each line has a clock's name, seconds and nanoseconds. */
static s64 parse_offset(const char *text, const char *clock)
{
	const char *line = strstr(text, clock);
	char *end;

	if (!line)
		return 0;

	s64 seconds = strtoll(line + strlen(clock), &end, 10);

	return seconds * (s64)NS_PER_SEC + strtoll(end, NULL, 10);
}

void read_time_namespace(void)
{
	char text[256];

	read_short_file("/proc/self/timens_offsets", text, sizeof(text));
	monotonic_offset = parse_offset(text, "monotonic");
	boottime_offset = parse_offset(text, "boottime");
}

s64 monotonic_offset_ns(void)
{
	return monotonic_offset;
}

u64 uptime_ns(void)
{
	return clock_ns(CLOCK_BOOTTIME) - boottime_offset;
}
