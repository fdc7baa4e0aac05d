/*
 * Notes whose memory a forked process has a copy of, since its generated code is in their perf
 * maps. /proc forgets a parent that exits, which is what the parent of a daemon does.
 */
#pragma once

#include "bpf/tasks.h"

/* On a process's main thread. It is void once the process has called exec. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct ancestors);
} ancestors SEC(".maps");

/* The number that a task has in its own PID namespace. */
INLINE __u32 innermost_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 level = BPF_CORE_READ(pid, level);
	__u32 number = 0;

	bpf_probe_read_kernel(&number, sizeof(number),
			      (void *)pid + bpf_core_field_offset(struct pid, numbers) +
				      level * sizeof(struct id_in_namespace));
	return number;
}

SEC("tp_btf/sched_process_fork")
int note_ancestors(__u64 *arguments)
{
	struct task_struct *forker = (void *)arguments[0], *child = (void *)arguments[1];
	struct task_struct *parent = forker->group_leader;

	/* A child of vfork() is about to call exec. */
	if (child->pid != child->tgid || child->mm == forker->mm || !visible_id_of(child))
		return 0;

	struct ancestors *own =
		bpf_task_storage_get(&ancestors, child, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct ancestors *older = bpf_task_storage_get(&ancestors, parent, NULL, 0);

	if (!own)
		return 0;
	own->items[0] = (struct ancestor){
		.start_ns = parent->start_time,
		.forked_ns = child->start_time,
		.pid = visible_id_of(parent),
		.own_pid = innermost_id(parent),
	};
	for (int i = 1; i < MAX_ANCESTORS && older && parent->flags & PF_FORKNOEXEC; i++)
		own->items[i] = older->items[i - 1];
	return 0;
}
