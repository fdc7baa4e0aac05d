#include "daemon/monitor/process.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/base/io.h"
#include "lib/base/text.h"

#define PF_FORKNOEXEC 0x40

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_START = 22,
	STAT_CODE = 26,
	STAT_STACK = 28,
	STAT_FIELDS,
};

static bool read_stat(u32 tid, u64 fields[STAT_FIELDS])
{
	char path[64], text[2048];

	snprintf(path, sizeof(path), "/proc/%u/stat", tid);

	/* The name before it may hold anything. */
	const char *at = read_short_file(path, text, sizeof(text)) < 0 ? NULL : strrchr(text, ')');

	for (int field = STAT_STATE; field < STAT_FIELDS; field++) {
		if (!at || !(at = strchr(at, ' ')))
			return false;
		fields[field] = strtoull(++at, NULL, 10);
	}
	return true;
}

/* Another thread than the main one, or 0. */
static u32 find_other_thread(u32 pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/task", pid);
	DIR *threads = opendir(path);
	u32 tid = 0;

	if (!threads)
		return 0;
	for (struct dirent *entry; (!tid || tid == pid) && (entry = readdir(threads));)
		tid = strtoul(entry->d_name, NULL, 10);
	closedir(threads);
	return tid == pid ? 0 : tid;
}

static bool read_status(struct process *process)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/status", process->tid), *line = NULL;
	CLEANUP(fclosep) FILE *status = fopen(path, "re");
	size_t capacity = 0;
	bool has_user = false;

	while (status && getline(&line, &capacity, status) > 0) {
		const char *last = strrchr(line, '\t');

		if (last && text_starts_with(line, "Uid:")) {
			process->user = strtoul(last, NULL, 10);
			has_user = true;
		}
		if (last && text_starts_with(line, "NStgid:"))
			process->own_pid = strtoul(last, NULL, 10);
	}
	return has_user;
}

bool process_read(u32 pid, struct process *process)
{
	u64 fields[STAT_FIELDS];

	if (!read_stat(pid, fields))
		return false;

	u64 age_ns =
		clock_ns(CLOCK_BOOTTIME) - fields[STAT_START] * (NS_PER_SEC / sysconf(_SC_CLK_TCK));

	*process = (struct process){
		.pid = pid,
		.parent = fields[STAT_PARENT],
		.own_pid = pid,
		.tid = fields[STAT_STACK] ? pid : find_other_thread(pid),
		.start_ns = now_ns() - MIN(age_ns, now_ns()),
		.is_fork = fields[STAT_FLAGS] & PF_FORKNOEXEC,
	};
	if (!process->tid || (process->tid != pid && !read_stat(process->tid, fields)))
		return false;
	process->code = fields[STAT_CODE];
	process->stack = fields[STAT_STACK];
	return process->stack && read_status(process);
}

bool process_began_at(const struct process *process, u64 start_ns)
{
	/* The two clocks were read one after the other, perhaps by a thread that had to wait. */
	return process->start_ns <= start_ns + 500 * NS_PER_MS;
}

bool process_has_image_of(const struct process *process, const struct process *other)
{
	return process->code == other->code && process->stack == other->stack;
}

u32 process_root_user(const struct process *process)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/uid_map", process->tid), *line = NULL;
	CLEANUP(fclosep) FILE *ranges = fopen(path, "re");
	size_t capacity = 0;

	/* Without user namespaces there is no such file. */
	if (!ranges)
		return access("/proc/self/uid_map", F_OK) < 0 ? 0 : UINT32_MAX;
	while (getline(&line, &capacity, ranges) > 0) {
		char *outside;

		if (strtoul(line, &outside, 10) == 0)
			return strtoul(outside, NULL, 10);
	}
	return UINT32_MAX;
}

void process_list_ancestors(const struct kernel *kernel, const struct process *process,
			    struct ancestors *ancestors)
{
	AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, process->pid, 0);
	struct process child = *process, parent;
	size_t count = 0;

	if (handle < 0 || bpf_map_lookup_elem(kernel->ancestors, &handle, ancestors) < 0)
		*ancestors = (struct ancestors){};
	while (count < MAX_ANCESTORS && ancestors->items[count].own_pid)
		count++;
	if (count && (!process_read(ancestors->items[count - 1].pid, &child) ||
		      !process_has_image_of(&child, process)))
		return;

	/* BPF has not seen the forks from before the daemon's start. */
	for (; count < MAX_ANCESTORS && child.is_fork && process_read(child.parent, &parent) &&
	       process_has_image_of(&parent, process);
	     child = parent)
		ancestors->items[count++] = (struct ancestor){ parent.start_ns, child.start_ns,
							       parent.pid, parent.own_pid };
}
