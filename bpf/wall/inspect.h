/*
 * Samples the waits that have not ended: an iterator that may sleep, as reading another process's
 * memory does. It sends copies of the stacks, and the daemon walks them.
 */
#pragma once

#include "bpf/runtimes/runtimes.h"
#include "bpf/unwind/copy.h"
#include "bpf/wall/cpu_contention.h"
#include "bpf/wall/locks.h"
#include "bpf/wall/repair.h"

/* Until a recording's end, younger waits are left to end by themselves. */
#define OLD_WAIT_NS 1000000000ULL

#define SETTLED_NS 1000000ULL

/* For an iterator: come back to this task. */
#define ITERATOR_RETRY 1

/* Only one iterator runs at a time, but it may be preempted, so it has all this to itself. */
#define inspector (*unwinder_scratch(true))
static struct copy_page_event inspected_page PRIVATE;

static long copy_foreign_page_loop(__u32 index __attribute__((unused)), struct task_struct **task)
{
	struct stack_copy *copy = &inspector.copy;

	if (copy->address >= copy->end)
		return 1;
	inspected_page.copy = copy->id;
	inspected_page.copy.type = EVENT_COPY_PAGE;
	inspected_page.address = copy->address;
	copy->address += COPY_PAGE_SIZE;
	if (!bpf_copy_from_user_task(inspected_page.bytes, COPY_PAGE_SIZE,
				     (void *)inspected_page.address, *task, 0))
		send_event(&inspected_page, sizeof(inspected_page), false);
	return 0;
}

/* A wait is sampled once, so that is put off while the daemon reads the thread's interpreter. */
INLINE bool awaits_interpreter(void)
{
	return inspector.runtime.saw_unread_interpreter &&
	       bpf_ktime_get_ns() < inspection.patient_until_ns;
}

/* Sends all of a sample but its last event; false if the ring is full. */
INLINE bool copy_foreign_stacks(struct task_struct *task)
{
	struct sample_event *sample = &inspector.event.sample;

	inspector.is_preemptible = true;
	inspector.task = (__u64)task;
	sample->user_stack = 0;
	if (!take_task_kernel_stack(&inspector.stack, task, &sample->kernel_stack))
		return false;
	if (!begin_walk(&inspector, task))
		return true;
	inspector.stack.end =
		arch_is_foreign(&inspector.saved) ? WALK_FOREIGN_CODE : WALK_NEEDS_TABLE;
	if (inspector.stack.end == WALK_NEEDS_TABLE) {
		/* The threads of a process mostly come one after another. */
		inspector.event.same_mappings = inspection.last_mm == inspector.search.mm;
		inspection.last_mm = inspector.search.mm;
		if (!inspector.event.same_mappings)
			forget_runtimes(&inspector.runtime);
		begin_copy(&inspector, true);
		if (awaits_interpreter())
			return false;
		walk_runtimes(&inspector, task, true);
	}
	if (!publish_stack(&inspector.stack))
		return false;
	sample->user_stack = inspector.stack.key;
	if (inspector.stack.end != WALK_NEEDS_TABLE)
		return true;
	choose_stack_range(&inspector, inspector.state.registers[GPR_SP]);
	bpf_loop(COPY_MAX_PAGES, copy_foreign_page_loop, &task, 0);
	return true;
}

/* Takes the time of a wait from the clock, unless the thread has moved on and sends it itself. */
INLINE bool take_wait_time(struct task_struct *task, struct thread_clocks *clocks,
			   struct thread_clock *clock, const struct session_state *session,
			   __u64 interval, bool has_ended)
{
	struct sample_event *sample = &inspector.event.sample;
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
INLINE void inspect_wait(struct task_struct *task, struct thread_clocks *clocks,
			 struct thread_clock *clock, const struct session_state *session,
			 bool has_ended)
{
	struct sample_event *sample = &inspector.event.sample;
	__u64 interval = clock->interval,
	      length = interval_length(interval, session, bpf_ktime_get_ns());

	if (is_on_cpu(task) ||
	    (has_ended ? !clock->blocked_ns : length <= (inspection.is_last ? 0 : OLD_WAIT_NS)))
		return;

	bool copied = copy_foreign_stacks(task);

	inspection.is_put_off |= !copied && awaits_interpreter();
	if (inspection.is_put_off || is_on_cpu(task) ||
	    !take_wait_time(task, clocks, clock, session, interval, has_ended)) {
		inspection.last_mm = 0;
		return;
	}
	sample->type = EVENT_SAMPLE;
	sample->session = session->id;
	if (sample->wall.state == SAMPLE_RUNNABLE)
		explain_open_wait(&sample->wall, inspector.task);
	else if (copied && sample->user_stack)
		read_awaited_object(&inspector, task, true);
	if (copied && sample->user_stack && inspector.stack.end == WALK_NEEDS_TABLE)
		copied = finish_copy(&inspector);
	else if (copied)
		copied = send_sample(sample);
	if (!copied)
		inspection.last_mm = 0;
	count_sample(sample, copied);
}

/* A sleeper's first wake-up has script frames only if its interpreter is read by then. */
INLINE void announce_mappings(struct task_struct *task)
{
	inspector.is_preemptible = true;
	inspector.task = (__u64)task;
	if (inspection.last_mm == (__u64)task->mm || !begin_walk(&inspector, task))
		return;
	inspection.last_mm = inspector.search.mm;
	inspector.event.same_mappings = false;
	forget_runtimes(&inspector.runtime);
	begin_copy(&inspector, true);
}

SEC("iter.s/task")
int inspect(struct bpf_iter__task *iterator)
{
	const struct session_state *session = find_session(inspection.session);
	struct sample_event *sample = &inspector.event.sample;
	struct task_struct *task = iterator->task;

	if (!task || !session)
		return 0;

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
		announce_mappings(task);
		return 0;
	}

	/* A thread that has just moved may be in the middle of a switch, and repairs its own
	 * clocks. */
	__u64 now = bpf_ktime_get_ns();

	if (saturating_sub(now, INTERVAL_START(clock->interval)) > SETTLED_NS &&
	    (inspection.is_last || !is_on_cpu(task)))
		repair_clock(clocks, clock, task, state_of(task), switches_of(task), now, sample);
	name_task(task, &sample->task);
	inspection.is_put_off = false;
	inspect_wait(task, clocks, clock, session, true);
	inspect_wait(task, clocks, clock, session, false);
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
