/* Tells the daemon a cgroup's path at its first sample, since it may be gone a moment later. */
#pragma once

#include "bpf/tasks.h"

struct cgroup_walk {
	__u64 unsent; /* the address of a cgroup */
	__u64 tag;    /* of its hierarchy */
};

/* Sends one cgroup, and steps to the one above; ends with NULL at the root, or if the ring is full.
 */
static long announce_cgroup_loop(__u32 level __attribute__((unused)), struct cgroup_walk *walk)
{
	struct cgroup *cgroup = (struct cgroup *)walk->unsent;
	struct cgroup *parent = BPF_CORE_READ(cgroup, self.parent, cgroup);
	struct cgroup_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event)
		return 1;
	event->type = EVENT_CGROUP;
	event->id = BPF_CORE_READ(cgroup, kn, id) ^ walk->tag;
	event->parent = parent ? BPF_CORE_READ(parent, kn, id) ^ walk->tag : 0;
	bpf_probe_read_kernel_str(event->name, sizeof(event->name),
				  BPF_CORE_READ(cgroup, kn, name));
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	walk->unsent = (__u64)parent;
	return !parent;
}

/* Returns the id of the cgroup that the task at this address is in by now, in this hierarchy. */
GLOBAL __u64 announce_cgroup_of(__u64 address, __u64 is_version_1)
{
	struct css_set *set = BPF_CORE_READ((struct task_struct *)address, cgroups);
	struct cgroup *cgroup =
		is_version_1 ? pids_cgroup(true, set) : BPF_CORE_READ(set, dfl_cgrp);
	__u64 tag = is_version_1 ? CGROUP_V1_TAG : 0, id = BPF_CORE_READ(cgroup, kn, id) ^ tag;
	struct cgroup_walk walk = { (__u64)cgroup, tag };

	bpf_loop(MAX_CGROUP_DEPTH, announce_cgroup_loop, &walk, 0);
	if (!walk.unsent)
		cgroup_map[id % CGROUP_SLOTS] = id;
	return id;
}

/* After name_task(). The daemon will know the task's cgroup before it gets the next event. */
INLINE void announce_cgroup(struct task_struct *task, struct task_id *id)
{
	if (cgroup_map[id->cgroup % CGROUP_SLOTS] != id->cgroup)
		id->cgroup = announce_cgroup_of(address_of(task), id->cgroup & CGROUP_V1_BIT);
}
