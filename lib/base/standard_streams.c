#include "lib/base/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/base/log.h"

/*
 * Not /dev/null: "-o /dev/stdout" would open that anew, and the output would be lost in silence.
 * A link that is opened as itself cannot be opened again, and leads into no folder.
 */
static int open_placeholder(void)
{
	int fd = open("/proc/self", O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? open("/", O_PATH | O_CLOEXEC) : fd;
}

int standard_streams_reserve(void)
{
	/* open() returns the lowest free number. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open_placeholder() < 0)
			return log_error(
				-errno,
				"descriptor %d is closed and cannot be reserved: %s; redirect it to /dev/null",
				fd, strerror(errno));
	return 0;
}
