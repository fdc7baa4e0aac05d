#include "daemon/sessions/descendants.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "lib/base/pool.h"

/* Each one after the first finds only what was forked in the moment since the one before. */
#define MAX_SCANS 16

struct process {
	u32 global_pid;
	const struct thread_event *leader;
	bool is_member;
};

static struct target_key key_of(u32 session, const struct thread_event *leader)
{
	return (struct target_key){ session, leader->global_pid, leader->task.start_ns };
}

static struct pool list_processes(const struct target_handles *bpf, u32 session,
				  const struct thread_scan *scan)
{
	struct pool processes = { .key_size = sizeof(u32), .item_size = sizeof(struct process) };

	for (size_t i = 0; i < scan->count; i++) {
		const struct thread_event *thread = &scan->threads[i];
		struct target_key key = key_of(session, thread);
		u32 role;

		if (thread->global_tid != thread->global_pid)
			continue;

		struct process *process = pool_get(&processes, &thread->global_pid);

		process->leader = thread;
		process->is_member = bpf_map_lookup_elem(bpf->map, &key, &role) == 0;
	}
	return processes;
}

static bool is_child_left_out(const struct pool *processes, const struct process *process)
{
	u32 at = pool_find(processes, &process->leader->global_parent);
	const struct process *parent = at == POOL_NONE ? NULL : pool_at(processes, at);

	/* A scan takes time, in which a parent's pid may pass to a younger process. */
	return !process->is_member && parent && parent->is_member &&
	       parent->leader->task.start_ns <= process->leader->task.start_ns;
}

/* Returns how many it has added, or a negative errno. */
static int add_children(const struct target_handles *bpf, u32 session, struct pool *processes)
{
	int added = 0;

	for (u32 id = 0; id < processes->count; id++) {
		struct process *process = pool_at(processes, id);
		struct target_key key = key_of(session, process->leader);

		if (!is_child_left_out(processes, process))
			continue;

		int r = bpf_map_update_elem(bpf->map, &key, &(u32){ ROLE_MEMBER }, BPF_ANY);

		if (r < 0)
			return r;
		process->is_member = true;
		added++;
	}
	return added;
}

/* Likewise. */
static int add_scanned(const struct target_handles *bpf, u32 session)
{
	CLEANUP(thread_scan_release) struct thread_scan scan;
	int r = thread_scan_run(&scan, &bpf->scan, 0), added = 0;

	if (r < 0)
		return r;

	AUTO_POOL struct pool processes = list_processes(bpf, session, &scan);

	while ((r = add_children(bpf, session, &processes)) > 0)
		added += r;
	return r ?: added;
}

/*
 * BPF adds each child that a member forks. A process may fork between the scan that finds it and
 * its becoming a member, so the set is complete only when a scan finds nothing new.
 */
int descendants_install(const struct target_handles *bpf, u32 session, struct error *error)
{
	int r = 1;

	for (int scans = 0; r > 0 && scans < MAX_SCANS; scans++)
		r = add_scanned(bpf, session);
	if (r == -E2BIG)
		return error_set(
			error, r,
			"the process has more descendants than the kernel's filter holds; use --cgroup or --unit-name");
	return r < 0 ? error_set(error, r, "cannot follow the descendants: %s", strerror(-r)) : 0;
}

size_t descendants_count_children(const struct target_handles *bpf, u32 session, u32 viewer,
				  const struct thread_scan *scan)
{
	AUTO_POOL struct pool processes = list_processes(bpf, session, scan);
	size_t count = 0;

	for (u32 id = 0; id < processes.count; id++) {
		const struct process *process = pool_at(&processes, id);

		count += is_child_left_out(&processes, process) &&
			 !(process->leader->flags & THREAD_EXITING) &&
			 (!viewer || process->leader->task.owner == viewer);
	}
	return count;
}
