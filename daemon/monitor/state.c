#include "daemon/monitor/state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/io.h"

#define ADVICE "choose another with --state-dir, or do without by --history-rate 0"

#define DRAFT_NAME "thinning.tmp"

DEFINE_CLEANUP(DIR, closedir)

static void watch(struct state *state)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", state->directory);
	state->watch = inotify_add_watch(state->changes, path,
					 IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_MOVE_SELF);
}

static bool is_at_its_path(const struct state *state)
{
	struct stat held, named;

	return fstat(state->directory, &held) == 0 && stat(state->path, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* Goes over to the directory that has the path now; 0 or a negative errno. */
static int follow_path(struct state *state, bool may_make)
{
	if (state->directory >= 0 && is_at_its_path(state))
		return 0;
	if (state->directory >= 0)
		inotify_rm_watch(state->changes, state->watch);
	closep(&state->directory);
	if (may_make && mkdir(state->path, 0700) < 0 && errno != EEXIST)
		return -errno;

	AUTO_CLOSE int directory = open(state->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory < 0 || flock(directory, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY : -errno;
	state->directory = take_fd(&directory);
	unlinkat(state->directory, DRAFT_NAME, 0);
	watch(state);
	return 0;
}

bool state_open(struct state *state, const char *path)
{
	state->path = path;
	state->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	int r = follow_path(state, true);

	return r == 0 || log_error(false, "cannot use the state directory %s: %s; " ADVICE, path,
				   r == -EBUSY ? "another daemon is running there" : strerror(-r));
}

void state_close(struct state *state)
{
	closep(&state->directory);
	closep(&state->changes);
}

int state_list(struct state *state, segment_list *segments)
{
	int r = follow_path(state, false), directory = state->directory;

	segments->count = 0;
	if (r < 0)
		return r;

	CLEANUP(closedirp)
	DIR *listing = fdopendir(openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));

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
	VECTOR_SORT(segments, segment_compare);
	return 0;
}

static int write_list(struct state *state)
{
	segment_list segments = {};
	AUTO_CLOSE int fd = memfd_create("segments", MFD_CLOEXEC);
	int r = fd < 0 ? -errno : state_list(state, &segments);

	r = r ?: write_all(fd, segments.items, segments.count * sizeof(struct segment));
	free(segments.items);
	return r ?: take_fd(&fd);
}

/* 1 or 0, or a negative errno. */
static int is_mount_point(const char *path)
{
	struct statx status;

	if (statx(AT_FDCWD, path, 0, 0, &status) < 0)
		return errno == ENOENT ? 0 : -errno;
	return !!(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/*
 * systemd mounts all of a service's directories or none, and a mount goes with its directory. So
 * this is false after a restart, whatever else keeps the directory from being written.
 */
static bool has_lost_its_mount(const struct state *state)
{
	const char *sibling = getenv("RUNTIME_DIRECTORY");

	return sibling && is_mount_point(sibling) > 0 && is_mount_point(state->path) == 0;
}

int state_serve(struct state *state, const struct segment_request *request)
{
	bool creates = request->action == SEGMENT_CREATE || request->action == SEGMENT_CREATE_DRAFT;
	char name[SEGMENT_NAME_SIZE];

	if (request->action == SEGMENT_LIST)
		return write_list(state);
	if (request->action == SEGMENT_CHECK_MOUNT)
		return has_lost_its_mount(state) ? -EXDEV : -ENOENT;

	int r = follow_path(state, creates), directory = state->directory;

	if (r < 0)
		return r;
	segment_name(&request->id, name);
	if (request->action == SEGMENT_CREATE_DRAFT || request->action == SEGMENT_REMOVE_DRAFT)
		snprintf(name, sizeof(name), DRAFT_NAME);
	if (request->action == SEGMENT_RENAME_DRAFT &&
	    (renameat(directory, DRAFT_NAME, directory, name) < 0 || fsync(directory) < 0))
		return -errno;
	if (request->action == SEGMENT_REMOVE || request->action == SEGMENT_REMOVE_DRAFT)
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
