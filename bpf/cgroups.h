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

/* The id of a task's cgroup, which the daemon will know before it gets the next event. */
GLOBAL __u64 announced_cgroup(__u64 task)
{
	struct task_struct *member = (struct task_struct *)task;
	struct cgroup *cgroup = BPF_CORE_READ(member, cgroups, dfl_cgrp);
	__u64 id = BPF_CORE_READ(cgroup, kn, id), unsent = (__u64)cgroup;
	__u64 *slot = &cgroup_map[id % CGROUP_SLOTS];

	if (*slot == id)
		return id;
	bpf_loop(MAX_CGROUP_DEPTH, announce_cgroup_loop, &unsent, 0);
	if (!unsent)
		*slot = id;
	return id;
}
