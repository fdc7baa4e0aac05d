#include "daemon/ipc/file_path.h"

#include <string.h>

void file_event_path(const struct file_event *event, size_t size, char path[PATH_MAX])
{
	char *out = path;

	for (size_t end = MIN(size, sizeof(event->path)); end;) {
		const char *previous = memrchr(event->path, '\0', end - 1);
		size_t start = previous ? previous + 1 - event->path : 0;

		*out++ = '/';
		out = mempcpy(out, event->path + start, end - 1 - start);
		end = start;
	}
	*out = '\0';
}
