/* Tells the daemon a cgroup's path at its first sample, since it may be gone a moment later. */
#pragma once

#include "bpf/tasks.h"

/* Sends one cgroup, and steps to the one above; ends with NULL at the root, or if the ring is full.
 */
static long announce_cgroup_loop(__u32 level __attribute__((unused)), __u64 *address)
{
	struct cgroup *cgroup = (struct cgroup *)*address;
	struct cgroup *parent = BPF_CORE_READ(cgroup, self.parent, cgroup);
	struct cgroup_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event)
		return 1;
	event->type = EVENT_CGROUP;
	event->id = BPF_CORE_READ(cgroup, kn, id);
	event->parent = BPF_CORE_READ(parent, kn, id);
	bpf_probe_read_kernel_str(event->name, sizeof(event->name),
				  BPF_CORE_READ(cgroup, kn, name));
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	*address = (__u64)parent;
	return !parent;
}

/* A global function takes no pointer to a kernel object, but may have its address as a number. */
INLINE __u64 address_of(struct task_struct *task)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), &task);
	return address;
}

/* Returns the id of the cgroup that the task at this address is in by now. */
GLOBAL __u64 announce_cgroup_of(__u64 address)
{
	struct task_struct *task = (struct task_struct *)address;
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	__u64 id = BPF_CORE_READ(cgroup, kn, id), unsent = (__u64)cgroup;

	bpf_loop(MAX_CGROUP_DEPTH, announce_cgroup_loop, &unsent, 0);
	if (!unsent)
		cgroup_map[id % CGROUP_SLOTS] = id;
	return id;
}

/* The id of a task's cgroup, which the daemon will know before it gets the next event. */
INLINE __u64 announced_cgroup(struct task_struct *task)
{
	__u64 id = task->cgroups->dfl_cgrp->kn->id;

	return cgroup_map[id % CGROUP_SLOTS] == id ? id : announce_cgroup_of(address_of(task));
}
