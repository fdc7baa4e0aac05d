/*
 * Samples the waits that have not ended: an iterator that may sleep, as reading another process's
 * memory does. It sends copies of the stacks, and the daemon walks them.
 */
#pragma once

#include "bpf/titles.h"
#include "bpf/wall/cpu_contention.h"
#include "bpf/wall/foreign_stack.h"
#include "bpf/wall/locks.h"
#include "bpf/wall/repair.h"

/* Until a recording's end, younger waits are left to end by themselves. */
#define OLD_WAIT_NS 1000000000ULL

#define SETTLED_NS 1000000ULL

/* A wait is sampled once, so that is put off while the daemon reads the thread's interpreter. */
INLINE bool awaits_interpreter(const struct unwinder *unwinder)
{
	return unwinder->runtime.saw_unread_interpreter &&
	       bpf_ktime_get_ns() < inspection.patient_until_ns;
}

/* Sends all of a sample but its last event; false if the ring is full. */
INLINE bool copy_foreign_stacks(struct visit *visit)
{
	struct unwinder *unwinder = visit->unwinder;
	struct sample_event *sample = &unwinder->event.sample;

	sample->user_stack = 0;
	if (!take_task_kernel_stack(&unwinder->stack, visit->task, &sample->kernel_stack))
		return false;
	if (!begin_walk(unwinder, visit->task))
		return true;
	unwinder->stack.end =
		arch_is_foreign(&unwinder->saved) ? WALK_FOREIGN_CODE : WALK_NEEDS_TABLE;
	if (unwinder->stack.end == WALK_NEEDS_TABLE) {
		begin_foreign_copy(visit);
		if (awaits_interpreter(unwinder))
			return false;
		walk_runtimes(unwinder, visit->task, true);
	}
	return publish_foreign_stack(visit);
}

/* Takes the time of a wait from the clock, unless the thread has moved on and sends it itself. */
INLINE bool take_wait_time(struct visit *visit, struct thread_clocks *clocks,
			   struct thread_clock *clock, const struct session_state *session,
			   __u64 interval, bool has_ended)
{
	struct sample_event *sample = &visit->unwinder->event.sample;
	struct task_struct *task = visit->task;
	__u64 now = bpf_ktime_get_ns();

	begin_wall_part(&sample->wall, SAMPLE_BLOCKED, 0);
	sample->wall.end = WAIT_GOES_ON;
	read_wait_site(&sample->wall.site, task, has_ended ? clocks->sleep_state : task->__state);
	if (has_ended) {
		sample->time_ns = clock->woken_ns;
		sample->wall.end = end_of_wait(clock);
		sample->wall.waker = clocks->waker;
		sample->wall.waker_stack = clocks->waker_stack;
		sample->wall.waker_user_stack = clocks->waker_user_stack;
		sample->wall.length_ns = clock->blocked_length_ns;
		sample->wall.weight_ns = __sync_lock_test_and_set(&clock->blocked_ns, 0);
		return sample->wall.weight_ns;
	}
	/* The thread is just coming to its CPU. */
	if (INTERVAL_STATE(interval) == SAMPLE_RUNNING)
		return false;
	clock->is_cut = true;
	if (__sync_val_compare_and_swap(&clock->interval, interval,
					INTERVAL(clip(session, now), INTERVAL_STATE(interval))) !=
	    interval)
		return false;
	sample->time_ns = clip(session, now);
	sample->wall.state = INTERVAL_STATE(interval);
	sample->wall.weight_ns = interval_length(interval, session, now);
	return sample->wall.weight_ns;
}

/* Samples the wait that a task is in or, if it `has_ended`, the blocked one before. */
INLINE void inspect_wait(struct visit *visit, struct thread_clocks *clocks,
			 struct thread_clock *clock, const struct session_state *session,
			 bool has_ended)
{
	struct sample_event *sample = &visit->unwinder->event.sample;
	struct task_struct *task = visit->task;
	__u64 interval = clock->interval,
	      length = interval_length(interval, session, bpf_ktime_get_ns());

	if (is_on_cpu(task) ||
	    (has_ended ? !clock->blocked_ns : length <= (inspection.is_last ? 0 : OLD_WAIT_NS)))
		return;

	bool copied = copy_foreign_stacks(visit);

	inspection.is_put_off |= !copied && awaits_interpreter(visit->unwinder);
	if (inspection.is_put_off || is_on_cpu(task) ||
	    !take_wait_time(visit, clocks, clock, session, interval, has_ended)) {
		visit->lane->last_mm = 0;
		return;
	}
	sample->type = EVENT_SAMPLE;
	sample->session = session->id;
	if (sample->wall.state == SAMPLE_RUNNABLE)
		explain_open_wait(&sample->wall, visit->unwinder->task);
	else if (copied && sample->user_stack)
		read_awaited_object(visit->unwinder, task, true);
	copied = copied && send_foreign_sample(visit->unwinder);
	if (!copied)
		visit->lane->last_mm = 0;
	count_sample(sample, copied);
}

/* A sleeper's first wake-up has script frames only if its interpreter is read by then. */
INLINE void announce_mappings(struct visit *visit)
{
	if (visit->lane->last_mm != (__u64)visit->task->mm &&
	    begin_walk(visit->unwinder, visit->task))
		begin_foreign_copy(visit);
}

SEC("iter.s/task")
int inspect(struct bpf_iter__task *iterator)
{
	const struct session_state *session = find_session(inspection.session);
	struct task_struct *task = iterator->task;
	struct visit visit = {};

	if (!task || !session || !begin_visit(&visit, task, LANE_INSPECT))
		return 0;
	if (!inspection.has_begun)
		visit.lane->last_mm = 0;
	inspection.has_begun = true;

	struct sample_event *sample = &visit.unwinder->event.sample;
	struct thread_clocks *clocks = bpf_task_storage_get(&thread_clocks, task, NULL, 0);
	struct thread_clock *clock = clock_of(task, session);

	if (!clocks || !clock || !identify_task(task, &sample->task))
		return 0;
	if (!session_wants(session, task, &sample->task)) {
		drop_time_away(clock, session);
		return 0;
	}
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > ring_size / 4)
		return ITERATOR_RETRY;
	if (inspection.is_first) {
		announce_mappings(&visit);
		return 0;
	}

	/* A thread that has just moved may be in the middle of a switch, and repairs its own
	 * clocks. */
	__u64 now = bpf_ktime_get_ns();

	if (saturating_sub(now, INTERVAL_START(clock->interval)) > SETTLED_NS &&
	    (inspection.is_last || !is_on_cpu(task)))
		repair_clock(clocks, clock, task, state_of(task), switches_of(task), now, sample);
	name_task(task, &sample->task);
	if (session->wants_titles)
		announce_title(visit.unwinder, task, true);
	inspection.is_put_off = false;
	inspect_wait(&visit, clocks, clock, session, true);
	inspect_wait(&visit, clocks, clock, session, false);
	if (inspection.is_put_off)
		return ITERATOR_RETRY;
	if (!inspection.is_last)
		return 0;

	__u64 interval = clock->interval,
	      end = INTERVAL(clip(session, ~0ULL), INTERVAL_STATE(interval));

	if (INTERVAL_STATE(interval) == SAMPLE_RUNNING &&
	    __sync_val_compare_and_swap(&clock->interval, interval, end) == interval)
		__sync_fetch_and_add(&clock->pending_ns[SAMPLE_RUNNING],
				     interval_length(interval, session, end));
	send_remainders(clock, sample);
	return 0;
}
