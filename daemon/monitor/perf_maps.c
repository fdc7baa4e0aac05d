#include "daemon/monitor/perf_maps.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "daemon/monitor/file_checks.h"
#include "daemon/monitor/process.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

/* Files are stamped by a coarser clock than processes. */
#define FILE_TIME_SLACK_NS (50 * NS_PER_MS)

/* A runtime opens its map early. */
#define MAX_SEARCHED_FDS 128

static u64 wall_time(u64 ns)
{
	return ns + clock_ns(CLOCK_REALTIME) - now_ns();
}

static u64 stamp_ns(struct statx_timestamp stamp)
{
	return stamp.tv_sec * NS_PER_SEC + stamp.tv_nsec;
}

/*
 * Whether a file that was found may name a process's code, for all that its owner and age tell.
 * Root's may, since the process may have been root. An older one is of an earlier process.
 */
static bool may_name(int found, const struct process *process, u64 writer_start_ns,
		     struct statx *status)
{
	return found >= 0 &&
	       statx(found, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, status) == 0 &&
	       (status->stx_uid == process->user ||
		status->stx_uid == process_root_user(process)) &&
	       stamp_ns(status->stx_mtime) + FILE_TIME_SLACK_NS >= wall_time(writer_start_ns);
}

/* A path-only descriptor of a map in the /tmp that a thread sees. */
static int find_in_tmp(u32 tid, u32 own_pid)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS,
	};
	AUTO_FREE char *root_path = xasprintf("/proc/%u/root", tid);
	AUTO_FREE char *path = xasprintf("/tmp/perf-%u.map", own_pid);
	AUTO_CLOSE int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static bool is_named_like(const char *link, const char *name)
{
	char target[PATH_MAX];
	ssize_t size = readlink(link, target, sizeof(target) - 1);

	target[MAX(size, 0)] = '\0';
	if (text_ends_with(target, " (deleted)"))
		*strrchr(target, ' ') = '\0';
	return fnmatch(name, text_basename(target), 0) == 0;
}

/* The process may change its descriptor at any time, but fdinfo has the mode with the inode. */
static bool is_open_for_writing(u32 tid, const char *fd, int found)
{
	AUTO_FREE char *their_path = xasprintf("/proc/%u/fdinfo/%s", tid, fd);
	AUTO_FREE char *our_path = xasprintf("/proc/self/fdinfo/%d", found);
	char theirs[1024], ours[1024];

	if (read_short_file(their_path, theirs, sizeof(theirs)) < 0 ||
	    read_short_file(our_path, ours, sizeof(ours)) < 0)
		return false;

	const char *flags = strstr(theirs, "flags:"), *identity = strstr(ours, "mnt_id:");
	const char *same = identity ? strstr(theirs, identity) : NULL;

	return flags && strtoul(flags + strlen("flags:"), NULL, 8) & O_ACCMODE && same &&
	       strchr("\n", same[strlen(identity)]);
}

/* The same for a map that the process has open. It may have been removed, or be out of reach. */
static int find_held(const struct process *process, const char *name, u32 other_than)
{
	AUTO_FREE char *folder = xasprintf("/proc/%u/fd", process->tid);
	AUTO_FREE char *unwanted = xasprintf("perf-%u.map", other_than);
	DIR *fds = opendir(folder);
	struct dirent *entry;
	int result = -ENOENT;

	for (int i = 0; fds && result < 0 && i < MAX_SEARCHED_FDS && (entry = readdir(fds)); i++) {
		AUTO_FREE char *link = xasprintf("%s/%s", folder, entry->d_name);

		if (!is_named_like(link, name))
			continue;

		AUTO_CLOSE int found = open(link, O_PATH | O_CLOEXEC);
		AUTO_FREE char *own_link = xasprintf("/proc/self/fd/%d", found);

		if (is_named_like(own_link, name) && !is_named_like(own_link, unwanted) &&
		    is_open_for_writing(process->tid, entry->d_name, found))
			result = take_fd(&found);
	}
	if (fds)
		closedir(fds);
	return result;
}

static int open_own(const struct process *process, u64 start_ns)
{
	AUTO_CLOSE int found = find_in_tmp(process->tid, process->own_pid);
	AUTO_FREE char *name = xasprintf("perf-%u.map", process->own_pid);
	struct statx status;

	if (may_name(found, process, start_ns, &status))
		return open_if_regular(take_fd(&found));

	AUTO_CLOSE int held = find_held(process, name, 0);

	return may_name(held, process, start_ns, &status) ? open_if_regular(take_fd(&held))
							  : -ENOENT;
}

static u64 size_before(const struct statx *status, u64 forked_ns)
{
	return stamp_ns(status->stx_mtime) <= wall_time(forked_ns) ? status->stx_size : 0;
}

static int open_ancestors(const struct process *process, const struct ancestor *ancestor,
			  struct monitor_reply *reply)
{
	struct process now;
	struct statx status;

	if (!ancestor->own_pid)
		return -ENOENT;

	bool has_process = process_read(ancestor->pid, &now);
	bool lives = has_process && process_began_at(&now, ancestor->start_ns) &&
		     process_has_image_of(&now, process);
	/* A worker may have left for a chroot. */
	AUTO_CLOSE int found = find_in_tmp(lives ? now.tid : process->tid, ancestor->own_pid);

	if (!may_name(found, process, ancestor->start_ns, &status))
		return -ENOENT;
	reply->file.version.size = size_before(&status, ancestor->forked_ns);

	/* What has been written since the fork may be the work of another program with that pid. */
	if (!lives && !reply->file.version.size &&
	    (has_process || !(status.stx_mask & STATX_BTIME) ||
	     stamp_ns(status.stx_btime) > wall_time(ancestor->forked_ns)))
		return -ENOENT;
	return open_if_regular(take_fd(&found));
}

static int open_inherited(const struct process *process, u64 start_ns, struct monitor_reply *reply)
{
	AUTO_CLOSE int held = find_held(process, "perf-[0-9]*.map", process->own_pid);
	struct statx status;

	if (!may_name(held, process, 0, &status))
		return -ENOENT;
	reply->file.version.size = size_before(&status, start_ns);
	return open_if_regular(take_fd(&held));
}

int open_perf_map(const struct kernel *kernel, const struct perf_map_request *request,
		  struct monitor_reply *reply)
{
	struct process process;
	struct ancestors ancestors;

	if (request->source >= PERF_MAP_SOURCES)
		return -EINVAL;
	if (!process_read(request->pid, &process) || !process_began_at(&process, request->start_ns))
		return -ESRCH;
	reply->image = process.code + process.stack + process.is_fork;
	if (request->source == PERF_MAP_OWN)
		return open_own(&process, request->start_ns);
	if (!process.is_fork)
		return -ECHILD;
	if (request->source == PERF_MAP_HELD)
		return open_inherited(&process, request->start_ns, reply);
	process_list_ancestors(kernel, &process, &ancestors);
	return open_ancestors(&process, &ancestors.items[request->source - PERF_MAP_PARENTS],
			      reply);
}
