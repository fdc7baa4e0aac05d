/* Why a runnable thread waits: another has the CPU, or its cgroup has used up its CPU limit. */
#pragma once

#include "bpf/scratch.h"
#include "bpf/wall/clocks.h"
#include "bpf/wall/other_task.h"

#define MAX_TASK_GROUP_DEPTH 8

/* A kernel worker often runs briefly between the thread that had the CPU and the one that waits. */
#define LONG_RUN_NS 200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct cfs_bandwidth {
	__u64 throttled_time;
};

struct task_group {
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct rq___current {
	struct task_struct *curr;
};

struct cfs_rq___limited {
	int throttle_count;
	struct rq___current *rq;
};

struct sched_entity___limited {
	__u64 sum_exec_runtime, prev_sum_exec_runtime;
	struct cfs_rq___limited *cfs_rq;
};

struct task_struct___limited {
	struct task_group *sched_task_group;
	struct sched_entity___limited se;
};

#pragma clang attribute pop

struct long_run {
	struct task_id task;
	__u64 until_ns;
};

/* The last one on each CPU. */
DEFINE_PER_CPU(own_long_run, long_runs, struct long_run)

/* How long the task's cgroup and those above it have been throttled. It grows as a throttling ends.
 */
INLINE __u64 throttled_time_of(struct task_struct *task)
{
	struct task_struct___limited *limited = (void *)task;
	__u64 ns = 0;

	if (!bpf_core_field_exists(limited->sched_task_group) ||
	    !bpf_core_field_exists(struct task_group, cfs_bandwidth.throttled_time))
		return 0;

	struct task_group *group = limited->sched_task_group;

	for (int depth = 0; depth < MAX_TASK_GROUP_DEPTH && group->parent;
	     depth++, group = group->parent)
		ns += group->cfs_bandwidth.throttled_time;
	return ns;
}

/* Of the run that a task is just ending. */
INLINE __u64 last_run_ns(struct task_struct *task)
{
	struct task_struct___limited *limited = (void *)task;

	return task->pid ? limited->se.sum_exec_runtime - limited->se.prev_sum_exec_runtime : 0;
}

INLINE void describe_task(struct task_struct *task, struct task_id *id)
{
	if (identify_task(task, id))
		name_task(task, id);
	else
		*id = (struct task_id){};
}

/* Call at every switch. */
INLINE void note_long_run(struct task_struct *previous)
{
	struct long_run *run = last_run_ns(previous) >= LONG_RUN_NS ? own_long_run() : NULL;

	if (!run)
		return;
	run->until_ns = bpf_ktime_get_ns();
	describe_task(previous, &run->task);
}

/* For a wait that ends as `previous` leaves the CPU. */
INLINE void explain_ended_wait(struct sample_event *sample, struct task_struct *previous,
			       __u64 throttled_ns)
{
	struct wall_part *wait = &sample->wall;
	const struct long_run *run = own_long_run();

	if (throttled_ns > wait->length_ns / 2) {
		wait->site.flags = SITE_THROTTLED;
	} else if (run && run->until_ns > sample->time_ns - wait->length_ns / 2 &&
		   run->task.tid != sample->task.tid) {
		wait->holder = run->task;
		wait->lock.holder_source = HOLDER_CERTAIN;
	} else if (previous->pid) {
		describe_task(previous, &wait->holder);
		wait->lock.holder_source = HOLDER_CERTAIN;
	}
}

/* For a wait that goes on. */
GLOBAL int explain_open_wait(struct wall_part *wait, __u64 task)
{
	struct task_struct___limited *limited = (void *)task;

	if (!wait || !bpf_core_field_exists(limited->se.cfs_rq))
		return 0;

	struct cfs_rq___limited *queue = BPF_CORE_READ(limited, se.cfs_rq);
	struct task_struct *running = BPF_CORE_READ(queue, rq, curr);

	if (bpf_core_field_exists(queue->throttle_count) && BPF_CORE_READ(queue, throttle_count)) {
		wait->site.flags = SITE_THROTTLED;
	} else if ((__u64)running != task && (__u64)running != bpf_get_current_task() &&
		   BPF_CORE_READ(running, pid)) {
		describe_other_task(&wait->holder, (__u64)running);
		wait->lock.holder_source = HOLDER_CERTAIN;
	}
	return 0;
}
