/* Readings of the kernel's accounting for the history: by its sweep, and of each thread that exits.
 */
#pragma once

#include "bpf/accounting.h"
#include "bpf/cgroups.h"
#include "bpf/stacks.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct signal_struct___oom {
	struct mm_struct *oom_mm;
};

#pragma clang attribute pop

/* What the last sweep has reported of a thread. */
struct swept_thread {
	struct wait_id wait;
	__u64 blocked_since_ns; /* or 0 */
	__u64 owner_address;	/* of the lock of that wait, as in a struct owner_word */
	__u32 owner_value;
	__u32 generation;
	__u8 has_stack;	   /* of that wait */
	__u8 lacks_holder; /* its lock has changed hands since */
	__u16 attempts;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct swept_thread);
} swept_threads SEC(".maps");

INLINE __u64 new_thread_key(struct task_struct *task)
{
	return hash_more(hash_more(task->start_time, task->pid), task->self_exec_id) ?: 1;
}

/* When the kernel last accounted CPU time to a task, which it does as that leaves a CPU; or `now`.
 */
INLINE __u64 last_ran_ns(struct task_struct *task, __u64 now)
{
	struct sched_entity___queued *entity = &((struct task_struct___queued *)task)->se;

	if (!bpf_core_field_exists(entity->cfs_rq) || !rq_clock_offset || !entity->exec_start)
		return now;

	struct rq *rq = entity->cfs_rq->rq;
	__u64 ns = entity->exec_start + rq->clock - rq->clock_task - rq_clock_offset;

	return ns && ns < now ? ns : now;
}

/* The kernel adds a wait for a CPU to its total only when it ends. */
INLINE __u64 queued_for_ns(struct task_struct *task, __u64 now)
{
	struct task_struct___queued *queued = (void *)task;

	if (!bpf_core_field_exists(queued->sched_info.last_queued) || !rq_clock_offset ||
	    !queued->sched_info.last_queued)
		return 0;

	__u64 since = queued->sched_info.last_queued - rq_clock_offset;

	return since < now ? now - since : 0;
}

/* Fills in a reading that has its state; false for a task outside the daemon's PID namespace. */
INLINE bool take_reading(struct task_struct *task, struct reading_event *reading)
{
	__u64 now = bpf_ktime_get_ns();

	if (!identify_task(task, &reading->task))
		return false;
	name_task(task, &reading->task);
	announce_cgroup(task, &reading->task);
	reading->type = EVENT_READING;
	reading->session = sweep_state.session;
	reading->time_ns = now;
	reading->voluntary_switches = task->nvcsw;
	reading->wait.switches = reading->voluntary_switches + task->nivcsw;
	reading->cpu_ns = task->se.sum_exec_runtime;
	if (bpf_core_field_exists(task->sched_info.run_delay))
		reading->runqueue_ns = task->sched_info.run_delay;
	if (task->flags & PF_KTHREAD)
		reading->flags |= READING_KERNEL_THREAD;
	if (reading->state == SAMPLE_RUNNABLE)
		reading->runqueue_ns += queued_for_ns(task, now);
	else if (reading->state == SAMPLE_BLOCKED)
		reading->blocked_since_ns = last_ran_ns(task, now);
	else
		reading->cpu_ns += now - last_ran_ns(task, now);
	return true;
}

/* For the current task. */
GLOBAL int send_last_reading(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct signal_struct___oom *signal = (void *)task->signal;
	struct reading_event reading = { .state = SAMPLE_RUNNING, .flags = READING_EXITED };

	if (!take_reading(task, &reading))
		return 0;

	const struct swept_thread *swept = bpf_task_storage_get(&swept_threads, task, NULL, 0);

	reading.wait.thread =
		swept && swept->wait.thread ? swept->wait.thread : new_thread_key(task);
	if (signal->oom_mm && !task->signal->live.counter)
		reading.flags |= READING_OOM_KILLED;
	if (!send_event(&reading, sizeof(reading), false))
		__sync_fetch_and_add(&sweep_state.lost_exits, 1);
	return 0;
}
