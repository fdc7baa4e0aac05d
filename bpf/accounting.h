/* Reads the kernel's accounting of a thread. */
#pragma once

#include "bpf/run_queue.h"
#include "bpf/tasks.h"

/* Longer than any tick. */
#define STALE_NS 20000000
#define MOST_STALE_NS 2000000000

/* From the clock of bpf_ktime_get_ns() to the run queues'; 0 until a thread scan has set it. */
__u64 rq_clock_offset;

/* For a caller that has just been woken, so that its own run queue's clock is up to date. */
INLINE void compare_clocks(void)
{
	struct sched_entity___queued *own = entity_of(bpf_get_current_task_btf());

	if (bpf_core_field_exists(own->cfs_rq))
		rq_clock_offset = BPF_CORE_READ(own, cfs_rq, rq, clock) - bpf_ktime_get_ns();
}

/*
 * The tick updates a running thread's CPU time, and a nohz_full CPU has one only once a second.
 * This is what the thread has run since.
 */
INLINE __u64 unaccounted_ns(struct task_struct *task)
{
	struct sched_entity___queued *entity = entity_of(task);

	if (!bpf_core_field_exists(entity->cfs_rq) || !rq_clock_offset ||
	    !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return 0;

	struct rq *rq = BPF_CORE_READ(entity, cfs_rq, rq);
	__s64 ns = (__s64)(bpf_ktime_get_ns() + rq_clock_offset - BPF_CORE_READ(rq, clock) +
			   BPF_CORE_READ(rq, clock_task) - BPF_CORE_READ(entity, exec_start));

	return ns > STALE_NS && ns < MOST_STALE_NS ? ns : 0;
}

INLINE void account_task(struct task_struct *task, struct thread_event *event)
{
	event->time_ns = bpf_ktime_get_ns();
	event->cpu_ns = task->se.sum_exec_runtime;
	if (bpf_core_field_exists(task->sched_info.run_delay))
		event->runqueue_ns = task->sched_info.run_delay;
	event->voluntary_switches = task->nvcsw;
	event->involuntary_switches = task->nivcsw;
	event->global_pid = task->tgid;
	event->global_tid = task->pid;
	if (task->flags & PF_EXITING)
		event->flags |= THREAD_EXITING;
}

/*
 * For a sample after the recording's end. If the worker is late, so is its last thread scan; a
 * thread's first such sample then gives the reading that is nearest to the end.
 */
GLOBAL int report_usage_once(__u32 session, const struct task_id *id)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct target_key reported = { session, task->pid, ~task->start_time };
	struct thread_event event = { .type = EVENT_THREAD_USAGE, .session = session };

	if (!id || !task->pid || bpf_map_lookup_elem(&targets, &reported))
		return 0;
	event.task = *id;
	account_task(task, &event);
	event.cpu_ns += unaccounted_ns(task);
	if (send_event(&event, sizeof(event), false))
		bpf_map_update_elem(&targets, &reported, &event.task.tid, BPF_ANY);
	return 0;
}
