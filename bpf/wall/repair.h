/*
 * Repairs a thread's clocks after scheduler events that no program saw. Linux 6.1 fails a look-up
 * in task storage while another is under way on that CPU, a kernel may run no tracing program while
 * certain tasks are current, and a thread may switch while its clocks are being started.
 *
 * A miss shows at the next event: the interval is in the wrong state, or the kernel has counted
 * more switches. The kernel's CPU and run-queue times then say how the time in between was spent.
 */
#pragma once

#include "bpf/wall/clocks.h"

/* A thread that is woken as it leaves its CPU looks blocked until it is on a run queue. */
#define MIN_INFERRED_WAIT_NS 100000

/* What the kernel says of a task. */
struct kernel_account {
	__u64 task, now, switches;
	__u32 state; /* enum sample_state */
};

/* Adds the task's time on run queues until now; false if the kernel does not keep that. */
INLINE bool add_queued_time(struct task_struct *task, __u64 *ns)
{
	struct task_struct___queued *queued = (void *)task;

	if (!bpf_core_field_exists(queued->sched_info.last_queued) ||
	    !bpf_core_field_exists(queued->se.cfs_rq))
		return false;

	__u64 since = BPF_CORE_READ(queued, sched_info.last_queued);

	*ns += BPF_CORE_READ(task, sched_info.run_delay);
	if (since)
		*ns += saturating_sub(BPF_CORE_READ(queued, se.cfs_rq, rq, clock), since);
	return true;
}

/* Sends a wait that is over, so its stack is gone. A `sample` without a session is not wanted. */
GLOBAL int send_missed_wait(struct sample_event *sample, __u32 state, __u64 weight_ns, __u64 end_ns)
{
	if (!sample || !sample->session || !weight_ns)
		return 0;
	sample->type = EVENT_SAMPLE;
	sample->time_ns = end_ns;
	sample->user_stack = sample->kernel_stack = 0;
	sample->wall.waker_user_stack = sample->wall.length_ns = 0;
	sample->wall.kind = WALL_MISSED;
	sample->wall.state = state;
	sample->wall.weight_ns = weight_ns;
	count_sample(sample, send_sample(sample));
	return 0;
}

/* Brings a clock into the state that the task is in. `sample` has the task and its last waker. */
GLOBAL int replay_missed_events(struct thread_clock *clock, const struct kernel_account *account,
				struct sample_event *sample)
{
	const struct session_state *session = clock ? find_session(clock->session) : NULL;

	if (!session || !account || !sample)
		return 0;

	struct task_struct *task = (struct task_struct *)account->task;
	__u64 interval = clock->interval, start = INTERVAL_START(interval), now = account->now,
	      queued_ns = 0;
	__u64 cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime),
	      length = saturating_sub(now, start);
	__u64 missed = account->switches - clock->switches;
	bool knows_queue = add_queued_time(task, &queued_ns);
	bool was_running = INTERVAL_STATE(interval) == SAMPLE_RUNNING;
	/* Then the stack that the thread has now is that of all its waiting since the interval
	 * began. */
	bool is_same_wait =
		knows_queue && account->state != SAMPLE_RUNNING && missed <= was_running;
	__u64 ran = is_same_wait && !was_running
			    ? 0
			    : min_u64(saturating_sub(cpu_ns, clock->cpu_ns), length);
	__u64 blocked = saturating_sub(length - ran, saturating_sub(queued_ns, clock->queued_ns));

	if (blocked < MIN_INFERRED_WAIT_NS ||
	    (INTERVAL_STATE(interval) == SAMPLE_RUNNABLE && !missed))
		blocked = 0;
	if (__sync_val_compare_and_swap(
		    &clock->interval, interval,
		    is_same_wait ? INTERVAL(clip(session, start + ran), SAMPLE_BLOCKED)
				 : INTERVAL(clip(session, now), account->state)) != interval)
		return 0;
	clock->switches = account->switches;
	clock->cpu_ns = cpu_ns;
	if (is_same_wait) {
		__sync_fetch_and_add(&clock->pending_ns[SAMPLE_RUNNING],
				     interval_length(interval, session, start + ran));
		if (account->state == SAMPLE_RUNNABLE)
			wake(clock, start + ran + blocked, account->switches, false);
		return 0;
	}

	__u64 woken = clip(session, start + blocked), resumed = clip(session, start + length - ran);

	clock->queued_ns = queued_ns;
	clock->is_cut = false;
	sample->wall.end = end_of_wait(clock);
	send_missed_wait(sample, SAMPLE_BLOCKED, __sync_lock_test_and_set(&clock->blocked_ns, 0),
			 clock->woken_ns);
	sample->wall.end = WAIT_WOKEN_UNSEEN;
	send_missed_wait(sample, knows_queue ? SAMPLE_BLOCKED : SAMPLE_UNKNOWN,
			 saturating_sub(woken, start), woken);
	send_missed_wait(sample, SAMPLE_RUNNABLE, saturating_sub(resumed, woken), resumed);
	__sync_fetch_and_add(&clock->pending_ns[SAMPLE_RUNNING],
			     saturating_sub(clip(session, now), resumed));
	return 0;
}

/* The kernel sets a task's state before it takes the task off its CPU, and that may preempt it. */
INLINE bool is_in_step(const struct thread_clock *clock, enum sample_state state, __u64 switches)
{
	__u32 booked = INTERVAL_STATE(clock->interval);

	return clock->switches == switches &&
	       (booked == state || (booked == SAMPLE_RUNNABLE && state == SAMPLE_BLOCKED));
}

/* Call before a clock is used, with what the task is known to be in. It overwrites `sample`. */
INLINE void repair_clock(struct thread_clocks *clocks, struct thread_clock *clock,
			 struct task_struct *task, enum sample_state state, __u64 switches,
			 __u64 now, struct sample_event *sample)
{
	if (is_in_step(clock, state, switches))
		return;

	const struct session_state *session = find_session(clock->session);
	struct kernel_account account = { (__u64)task, now, switches, state };

	if (!session)
		return;
	sample->session =
		identify_task(task, &sample->task) && session_wants(session, task, &sample->task)
			? session->id
			: 0;
	name_task(task, &sample->task);
	sample->wall.waker = clocks->waker;
	sample->wall.waker_stack = clocks->waker_stack;
	if (clock->switches != switches)
		clocks->sleep_state = task->__state;
	replay_missed_events(clock, &account, sample);
}

/* The same for all of a task's clocks. */
INLINE void repair_clocks(struct thread_clocks *clocks, struct task_struct *task,
			  enum sample_state state, __u64 switches, __u64 now,
			  struct sample_event *sample)
{
#pragma clang loop unroll(disable)
	for (__u64 slot = 0; slot < MAX_WALL_SESSIONS; slot++)
		if (clocks->clocks[slot].session)
			repair_clock(clocks, &clocks->clocks[slot], task, state, switches, now,
				     sample);
}

/*
 * All that the current task has run since its last sample, which `sample` is to stand for. Of that
 * it keeps only the task, the session and the time.
 */
INLINE __u64 take_running_time(struct task_struct *task, const struct session_state *session,
			       struct sample_event *sample)
{
	struct thread_clocks *clocks = bpf_task_storage_get(&thread_clocks, task, NULL, 0);
	__u64 now = sample->time_ns;

	if (!clocks)
		return session->period_ns;

	struct thread_clock *clock = &clocks->clocks[(session->wall_slot - 1) % MAX_WALL_SESSIONS];

	if (clock->session != session->id)
		return session->period_ns;
	repair_clock(clocks, clock, task, SAMPLE_RUNNING, switches_of(task), now, sample);
	sample->time_ns = now;
	return end_running_interval(clock, session, now, SAMPLE_RUNNING) +
	       __sync_lock_test_and_set(&clock->pending_ns[SAMPLE_RUNNING], 0);
}
