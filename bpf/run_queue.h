/* The scheduler's structures. Some members depend on the kernel's configuration. */
#pragma once

#include "bpf/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	__u64 clock, clock_task;
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity___queued {
	__u64 exec_start;
	struct cfs_rq *cfs_rq;
};

struct sched_info___queued {
	unsigned long long last_queued;
};

struct task_struct___queued {
	struct sched_entity___queued se;
	struct sched_info___queued sched_info;
};

#pragma clang attribute pop

INLINE struct sched_entity___queued *entity_of(struct task_struct *task)
{
	return (void *)task + bpf_core_field_offset(struct task_struct, se);
}

/* Of the run queue that a task is on, or -1. */
INLINE int cpu_of(struct task_struct *task)
{
	struct sched_entity___queued *entity = entity_of(task);

	if (!bpf_core_field_exists(entity->cfs_rq) || !bpf_core_field_exists(struct rq, cpu))
		return -1;
	return BPF_CORE_READ(entity, cfs_rq, rq, cpu);
}
