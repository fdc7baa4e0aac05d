/* Each thread's clocks in a wall recording: since when it is in which state, and what is pending.
 */
#pragma once

#include "bpf/accounting.h"
#include "bpf/stacks.h"

/* An interval is its start and its state in one word, which other CPUs can take over atomically. */
#define INTERVAL(start_ns, state) (((start_ns) & ~3ULL) | (state))
#define INTERVAL_START(interval) ((interval) & ~3ULL)
#define INTERVAL_STATE(interval) ((interval)&3)

/* A wait of this part of a period, or more, gets a sample of its own with its exact length. */
#define LONG_WAIT_DIVISOR 4
#define YOUNG_PERIOD_DIVISOR 4

/*
 * The kernel's CPU clock of a thread may start as early as its wake-up, and stops before the
 * switch. That is much of a brief run, so switches are moved back to agree with it. A run's end is
 * moved by no more than this: a greater difference is steal time, in which the thread was not
 * blocked.
 */
#define MAX_EARLY_END_NS 100000ULL

struct thread_clock {
	__u64 interval;
	/* How far the kernel's counters of the thread are booked. */
	__u64 cpu_ns, queued_ns, switches;
	__u64 pending_ns[SAMPLE_STATES]; /* in no sample yet */
	__u64 due_at_ns[SAMPLE_STATES];
	__u64 short_ns[SAMPLE_STATES]; /* all short waits so far */
	__u64 stolen_ns;	       /* it goes with the next runnable wait */
	__u64 blocked_ns, woken_ns;    /* a sample that waits for the thread to resume */
	__u64 blocked_length_ns;
	__u32 session;
	__u8 is_cut;	    /* the wait has a sample already, so its rest must get one too */
	__u8 is_waker_seen; /* of the wait in `blocked_ns` */
};

struct thread_clocks {
	struct thread_clock clocks[MAX_WALL_SESSIONS];
	struct task_id waker;
	__u64 waker_stack, waker_user_stack;
	__u64 throttled_ns; /* of its cgroup, when it last became runnable */
	__u32 sleep_state;  /* the task's __state when it last left its CPU */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_clocks);
} thread_clocks SEC(".maps");

/* By number: older verifiers do not see that a loop over pointers ends. */
#define FOR_EACH_CLOCK(clock, all)                                                                 \
	for (int slot_ = 0; slot_ < MAX_WALL_SESSIONS; slot_++)                                    \
		for (struct thread_clock *clock = &(all)->clocks[slot_]; clock && clock->session;  \
		     clock = NULL)

INLINE __u64 clip(const struct session_state *session, __u64 time_ns)
{
	return INTERVAL_START(time_ns < session->until_ns ? time_ns : session->until_ns);
}

/* Starts the next interval, and returns the one that has ended. */
INLINE __u64 end_interval(struct thread_clock *clock, const struct session_state *session,
			  __u64 now, __u32 next_state)
{
	return __sync_lock_test_and_set(&clock->interval, INTERVAL(clip(session, now), next_state));
}

INLINE __u64 saturating_sub(__u64 a, __u64 b)
{
	return a > b ? a - b : 0;
}

INLINE __u64 min_u64(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

INLINE __u64 interval_length(__u64 interval, const struct session_state *session, __u64 now)
{
	return saturating_sub(clip(session, now), INTERVAL_START(interval));
}

/* Ends an interval on the CPU, and returns its length. */
INLINE __u64 end_running_interval(struct thread_clock *clock, const struct session_state *session,
				  __u64 now, __u32 next_state)
{
	__u64 length = interval_length(end_interval(clock, session, now, next_state), session, now);

	clock->cpu_ns += length;
	return length;
}

INLINE __u64 switches_of(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* It lacks the wait that the task is in. */
INLINE __u64 run_delay_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/*
 * Books a wait; returns the weight of a sample of it, or 0 for no sample. A young thread has a
 * shorter period, so that what is pending when it exits is a small part of what it has waited.
 */
INLINE __u64 charge(struct thread_clock *clock, enum sample_state state, __u64 length_ns,
		    const struct session_state *session)
{
	bool is_cut = clock->is_cut;

	clock->is_cut = false;
	if (!length_ns || is_cut || length_ns >= session->period_ns / LONG_WAIT_DIVISOR)
		return length_ns;

	__u64 period = (clock->short_ns[state] += length_ns) / YOUNG_PERIOD_DIVISOR;
	__u64 weight = clock->due_at_ns[state];

	if (period > session->period_ns)
		period = session->period_ns;
	if (length_ns >= period / LONG_WAIT_DIVISOR)
		return length_ns | WEIGHT_OF_SHORT_WAITS;
	clock->pending_ns[state] += length_ns;
	if (clock->pending_ns[state] < weight)
		return 0;
	clock->pending_ns[state] -= weight;
	/* At random, or a loop of waits could fall in step with it. */
	clock->due_at_ns[state] = INTERVAL_START(period / 2 + bpf_get_prandom_u32() % period);
	return weight ? weight | WEIGHT_OF_SHORT_WAITS : 0;
}

/* Ends a blocked wait that began with so many `switches`; returns whether it is to be sampled. */
GLOBAL int wake(struct thread_clock *clock, __u64 now, __u64 switches, __u32 is_waker_seen)
{
	const struct session_state *session = clock ? find_session(clock->session) : NULL;

	if (!session || INTERVAL_STATE(clock->interval) != SAMPLE_BLOCKED ||
	    clock->switches != switches)
		return false;

	__u64 interval = end_interval(clock, session, now, SAMPLE_RUNNABLE);

	clock->woken_ns = clip(session, now);
	clock->is_waker_seen = is_waker_seen;
	clock->blocked_length_ns = interval_length(interval, session, now);
	clock->blocked_ns = charge(clock, SAMPLE_BLOCKED, clock->blocked_length_ns, session);
	return clock->blocked_ns != 0;
}

/* For the sample of `blocked_ns`. */
INLINE enum wait_end end_of_wait(const struct thread_clock *clock)
{
	return clock->is_waker_seen ? WAIT_WOKEN : WAIT_WOKEN_UNSEEN;
}

/* A task's clocks for a session, or NULL if it has none. */
INLINE struct thread_clock *clock_of(struct task_struct *task, const struct session_state *session)
{
	struct thread_clocks *clocks = bpf_task_storage_get(&thread_clocks, task, NULL, 0);
	struct thread_clock *clock =
		clocks ? &clocks->clocks[(session->wall_slot - 1) % MAX_WALL_SESSIONS] : NULL;

	return clock && clock->session == session->id ? clock : NULL;
}

/* Starts a task's clocks, unless they are running. */
INLINE void start_tracking(struct task_struct *task, const struct session_state *session,
			   enum sample_state state, __u64 since_ns)
{
	struct thread_clocks *clocks =
		bpf_task_storage_get(&thread_clocks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct thread_clock *clock =
		clocks ? &clocks->clocks[(session->wall_slot - 1) % MAX_WALL_SESSIONS] : NULL;

	if (!clock || clock->session == session->id)
		return;
	*clock = (struct thread_clock){
		.interval = INTERVAL(clip(session, since_ns), state),
		.cpu_ns = task->se.sum_exec_runtime + unaccounted_ns(task),
		.queued_ns = run_delay_of(task),
		.switches = switches_of(task),
	};
	if (state == SAMPLE_RUNNABLE)
		clocks->throttled_ns = ~0ULL; /* not known */
	if (state == SAMPLE_BLOCKED)
		clocks->sleep_state = task->__state;
	/* Other CPUs must see this last. */
	(void)__sync_lock_test_and_set(&clock->session, session->id);
}

/*
 * Drops the time of a task that is outside the target, or it would be booked when the task is back.
 * No program sees it leave when it is moved to another cgroup, or renamed by another thread.
 */
INLINE void drop_time_away(struct thread_clock *clock, const struct session_state *session)
{
	__u64 interval = clock->interval, now = bpf_ktime_get_ns();

	if (__sync_val_compare_and_swap(&clock->interval, interval,
					INTERVAL(clip(session, now), INTERVAL_STATE(interval))) !=
	    interval)
		return;
	if (INTERVAL_STATE(interval) == SAMPLE_RUNNING)
		clock->cpu_ns += interval_length(interval, session, now);
	clock->pending_ns[SAMPLE_RUNNING] = clock->stolen_ns = 0;
}

/* Its type differs between kernels. */
INLINE bool is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

INLINE enum sample_state state_of(struct task_struct *task)
{
	if (is_on_cpu(task))
		return SAMPLE_RUNNING;
	return task->__state ? SAMPLE_BLOCKED : SAMPLE_RUNNABLE;
}

/* A compound literal would be built on the stack, which has no room for one. */
INLINE void begin_wall_part(struct wall_part *wall, __u32 state, __u64 weight_ns)
{
	__builtin_memset(wall, 0, sizeof(*wall));
	wall->state = state;
	wall->weight_ns = weight_ns;
}

/* Sends what is still pending, for the task in `sample`, so that its times add up. */
GLOBAL int send_remainders(struct thread_clock *clock, struct sample_event *sample)
{
	if (!clock || !sample)
		return 0;
	sample->type = EVENT_SAMPLE;
	sample->session = clock->session;
	sample->time_ns = INTERVAL_START(clock->interval);
	sample->user_stack = sample->kernel_stack = 0;
	__sync_fetch_and_add(&clock->pending_ns[SAMPLE_RUNNABLE],
			     __sync_lock_test_and_set(&clock->stolen_ns, 0));
	for (int state = 0; state < SAMPLE_STATES; state++) {
		begin_wall_part(&sample->wall, state,
				__sync_lock_test_and_set(&clock->pending_ns[state], 0));
		sample->wall.kind = WALL_REMAINDER;
		if (sample->wall.weight_ns)
			count_sample(sample, send_sample(sample));
	}
	return 0;
}
