/* Finds a task by its number, and says who it is. It may exit meanwhile, so all reads are probed.
 */
#pragma once

#include "bpf/tasks.h"

#define XA_NODE_TAG 2
#define XA_SLOTS 64
#define MAX_PID_TREE_HEIGHT 4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xa_node {
	unsigned char shift;
	void *slots[XA_SLOTS];
};

struct xarray {
	void *xa_head;
};

struct idr {
	struct xarray idr_rt;
};

struct pid_namespace___ids {
	struct idr idr;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct pid___tasks {
	struct hlist_head tasks[1];
};

struct task_struct___links {
	struct hlist_node pid_links[1];
};

#pragma clang attribute pop

/* The task with a number in the PID namespace that `task` has at a level; or 0. */
INLINE __u64 task_by_number(struct task_struct *task, __u64 level, __u32 number)
{
	struct pid_namespace___ids *namespace = NULL;

	if (!bpf_core_field_exists(namespace->idr.idr_rt.xa_head))
		return 0;
	namespace = (void *)word_at(true, (void *)BPF_CORE_READ(task, thread_pid) +
						  bpf_core_field_offset(struct pid, numbers) +
						  level * sizeof(struct id_in_namespace) +
						  offsetof(struct id_in_namespace, namespace));

	__u64 entry = (__u64)BPF_CORE_READ(namespace, idr.idr_rt.xa_head);

	for (int height = 0; height < MAX_PID_TREE_HEIGHT && entry % 4 == XA_NODE_TAG; height++) {
		struct xa_node *node = (void *)entry - XA_NODE_TAG;
		__u64 slot = number >> BPF_CORE_READ(node, shift) % 32;

		if (!height && slot >= XA_SLOTS)
			return 0;
		entry = word_at(true, (void *)node + bpf_core_field_offset(struct xa_node, slots) +
					      slot % XA_SLOTS * sizeof(void *));
	}

	__u64 link = (__u64)BPF_CORE_READ((struct pid___tasks *)entry, tasks[0].first);

	return link ? link - bpf_core_field_offset(struct task_struct___links, pid_links) : 0;
}

INLINE __u32 probed_visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	return visible_id(pid, BPF_CORE_READ(pid, level));
}

/* As identify_task() and name_task() do; all zero for one outside the daemon's PID namespace. */
GLOBAL int describe_other_task(struct task_id *id, __u64 address)
{
	struct task_struct *task = (void *)address, *leader = BPF_CORE_READ(task, group_leader);

	if (!id)
		return 0;
	*id = (struct task_id){ .tid = probed_visible_id(task) };
	id->pid = probed_visible_id(leader);
	if (!id->tid || !id->pid) {
		id->tid = id->pid = 0;
		return 0;
	}
	id->start_ns = BPF_CORE_READ(task, start_time);
	id->process_start_ns = BPF_CORE_READ(leader, start_time);
	bpf_core_read_str(id->name, TASK_NAME_SIZE, &task->comm);
	bpf_core_read_str(id->process, TASK_NAME_SIZE, &leader->comm);
	id->owner = read_owner(true, task);
	id->cgroup = cgroup_id_of(true, task);
	return 0;
}
