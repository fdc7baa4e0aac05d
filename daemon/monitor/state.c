#include "daemon/monitor/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "lib/base/io.h"

#define ADVICE "choose another with --state-dir, or do without by --history-rate 0"

DEFINE_CLEANUP(DIR, closedir)

int state_open(const char *path)
{
	bool exists = mkdir(path, 0700) == 0 || errno == EEXIST;
	AUTO_CLOSE int directory = exists ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (directory >= 0 && flock(directory, LOCK_EX | LOCK_NB) == 0)
		return take_fd(&directory);
	return log_error(-1, "cannot use the state directory %s: %s; " ADVICE, path,
			 errno == EWOULDBLOCK ? "another daemon is running there"
					      : strerror(errno));
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(((const struct segment *)a)->id.number,
		       ((const struct segment *)b)->id.number);
}

int state_list(int directory, segment_list *segments)
{
	CLEANUP(closedirp)
	DIR *listing = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	segments->count = 0;
	if (!listing)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct segment segment = {};
		struct stat status;

		if (!segment_parse_name(entry->d_name, &segment.id) ||
		    fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		segment.size = status.st_size;
		VECTOR_PUSH(segments, segment);
	}
	VECTOR_SORT(segments, compare_numbers);
	return 0;
}

int state_serve(int directory, const struct segment_request *request)
{
	bool creates = request->action == SEGMENT_CREATE;
	char name[SEGMENT_NAME_SIZE];

	segment_name(&request->id, name);
	if (request->action == SEGMENT_REMOVE)
		return unlinkat(directory, name, 0) < 0 ? -errno : -ENOENT;

	int fd = openat(directory, name,
			(creates ? O_WRONLY | O_CREAT | O_EXCL : O_RDONLY) | O_CLOEXEC |
				O_NOFOLLOW | O_NONBLOCK,
			0600);

	if (fd < 0)
		return -errno;
	if (creates)
		fsync(directory);
	return fd;
}

u64 state_boot(void)
{
	char text[64];
	u64 boot = 0;

	read_short_file("/proc/sys/kernel/random/boot_id", text, sizeof(text));
	for (int at = 0, digits = 0; text[at] && digits < 16; at++) {
		if (text[at] == '-')
			continue;
		boot = boot << 4 | strtoull((char[]){ text[at], '\0' }, NULL, 16);
		digits++;
	}
	return boot;
}
