#include "daemon/monitor/open_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include "daemon/ipc/file_path.h"
#include "daemon/monitor/file_checks.h"
#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

#define NOBODY 65534

/* The root of a process, or for 0 the daemon's own. */
static int open_root(u32 pid)
{
	char path[64] = "/";

	if (pid)
		snprintf(path, sizeof(path), "/proc/%u/root", pid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* No symbolic link leads out of the root. */
static int find_under(int root, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static int find_by_mapping(u32 pid, u64 start, u64 end)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%u/map_files/%llx-%llx", pid, start, end);
	return open(path, O_PATH | O_CLOEXEC);
}

static int find_by_path(u32 pid, const struct file_event *event)
{
	AUTO_CLOSE int root = open_root(pid);
	char path[PATH_MAX];

	file_event_path(event, pid ? event->rooted_size : event->path_size, path);
	return find_under(root, path);
}

static bool is_same_file(const struct kernel *kernel, int fd, const struct file_key *wanted,
			 bool still_mapped, struct file_version *version)
{
	struct file_key key;

	if (file_version_of(fd, version) < 0 || kernel_file_key(kernel, fd, &key) < 0)
		return false;
	/* Deleting or renaming a file changes its ctime too, but leaves its mtime behind. */
	if (still_mapped && version->mtime_ns <= wanted->ctime_ns)
		key.ctime_ns = wanted->ctime_ns;
	return memcmp(&key, wanted, sizeof(key)) == 0;
}

/* Only FUSE lets an ordinary user make this call fail. */
static bool is_on_fuse(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) < 0 || status.f_type == FUSE_SUPER_MAGIC;
}

/* A library may be mapped from within an archive, which is then a binary as long as that lasts. */
static bool is_mapped_as_code(u32 pid, const struct file_event *event)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/maps", pid), *line = NULL;
	AUTO_FREE char *wanted = xasprintf("%08llx-%08llx r-xp ", event->start, event->end);
	CLEANUP(fclosep) FILE *maps = fopen(path, "re");
	size_t capacity = 0;

	while (maps && getline(&line, &capacity, maps) > 0)
		if (text_starts_with(line, wanted))
			return true;
	return false;
}

int open_mapped_file(const struct kernel *kernel, const struct file_event *event,
		     struct monitor_reply *reply)
{
	/* If the process has ended, its parent most likely lives under the same root. */
	const struct {
		bool by_mapping;
		u32 pid;
	} ways[] = {
		{ true, event->tid },	      { true, event->pid }, { false, event->pid },
		{ false, event->parent_pid }, { false, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		AUTO_CLOSE int fd = open_if_regular(
			ways[i].by_mapping ? find_by_mapping(ways[i].pid, event->start, event->end)
					   : find_by_path(ways[i].pid, event));
		struct stat status;

		if (fd >= 0 && fstat(fd, &status) == 0 &&
		    is_same_file(kernel, fd, &event->key, ways[i].by_mapping,
				 &reply->file.version)) {
			reply->file.owner = status.st_uid;
			reply->file.is_private = !(status.st_mode & S_IROTH);
			reply->file.is_fuse = is_on_fuse(fd);
			if (!is_binary(fd) &&
			    !(ways[i].by_mapping && is_mapped_as_code(ways[i].pid, event)))
				return -ENOEXEC;
			return take_fd(&fd);
		}
	}
	return -ENOENT;
}

int open_maps(u32 tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int open_program(const struct program_request *request, struct monitor_reply *reply)
{
	AUTO_CLOSE int root = open_root(request->tid);
	struct stat status;

	if (!memchr(request->path, '\0', sizeof(request->path)))
		return -EINVAL;

	int found = request->end ? find_by_mapping(request->tid, request->start, request->end)
				 : find_under(root, request->path);

	/* Its path may lead to another file by now, in which a probe would count nothing. */
	if (found < 0 && errno == EPERM && request->end)
		return error_set(
			&reply->error, -EPERM,
			"thprofd has neither CAP_SYS_ADMIN nor CAP_CHECKPOINT_RESTORE; run it as root, or give its service the former");
	if (found < 0 && errno == EACCES && request->end)
		return error_set(
			&reply->error, -EACCES,
			"thprofd needs CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH for another user's process");

	int fd = open_if_binary(found);

	if (fd >= 0 && fstat(fd, &status) == 0)
		reply->file.owner = status.st_uid;
	return fd;
}

/*
 * Capabilities, groups and the file system's user belong to a thread, so no other is affected;
 * but libc's setgroups() changes them all.
 */
static int open_as_nobody(int root, const char *path)
{
	int count = MAX(getgroups(0, NULL), 0);
	AUTO_FREE gid_t *groups = xcalloc(count, sizeof(*groups));
	bool left_groups = getgroups(count, groups) > 0 && syscall(SYS_setgroups, 0, NULL) == 0;
	cap_t own = allocated(cap_get_proc()), none = allocated(cap_dup(own));
	int user = setfsuid(NOBODY), group = setfsgid(NOBODY);

	cap_clear_flag(none, CAP_EFFECTIVE);

	int fd = cap_set_proc(none) < 0 ? -EPERM : open_if_binary(find_under(root, path));

	setfsgid(group);
	setfsuid(user);
	cap_set_proc(own);
	if (left_groups)
		syscall(SYS_setgroups, count, groups);
	cap_free(none);
	cap_free(own);
	return fd;
}

/* The mode counts too: "nobody" may own the file, and the service may not change its ids at all. */
static int open_as_anyone(int root, const char *path)
{
	AUTO_CLOSE int fd = open_as_nobody(root, path);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) < 0 || !(status.st_mode & S_IROTH)))
		return -EACCES;
	return take_fd(&fd);
}

int open_debug_file(const struct debug_file_request *request, struct monitor_reply *reply)
{
	AUTO_CLOSE int root = open_root(request->tid);
	struct stat status;

	if (root < 0 && request->parent_pid)
		root = open_root(request->parent_pid);
	if (root < 0 || !memchr(request->path, '\0', sizeof(request->path)))
		return -ENOENT;

	AUTO_CLOSE int fd = open_if_binary(find_under(root, request->path));
	AUTO_CLOSE int public = fd < 0 ? fd : open_as_anyone(root, request->path);

	reply->file.is_private =
		public < 0 && fstat(fd, &status) == 0 && status.st_uid == request->owner;
	return take_fd(reply->file.is_private ? &fd : &public);
}
