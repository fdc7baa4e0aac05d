/* Each thread's clocks in a wall recording: since when it is in which state, and what is owed. */
#pragma once

#include "bpf/accounting.h"
#include "bpf/stacks.h"

/* A lap is its start and its state in one word, which other CPUs can take over atomically. */
#define LAP(start_ns, state) (((start_ns) & ~3ULL) | (state))
#define LAP_START(lap) ((lap) & ~3ULL)
#define LAP_STATE(lap) ((lap)&3)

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

struct wall_track {
	__u64 lap;
	/* How far the kernel's counters of the thread are booked. */
	__u64 cpu_ns, queued_ns, switches;
	__u64 owed_ns[SAMPLE_STATES]; /* in no sample yet */
	__u64 due_at_ns[SAMPLE_STATES];
	__u64 short_ns[SAMPLE_STATES]; /* all short waits so far */
	__u64 stolen_ns;	       /* it goes with the next runnable wait */
	__u64 blocked_ns, woken_ns;    /* a sample that waits for the thread to resume */
	__u32 session;
	__u8 is_cut;	    /* the wait has a sample already, so its rest must get one too */
	__u8 is_waker_seen; /* of the wait in `blocked_ns` */
};

struct wall_tracks {
	struct wall_track tracks[MAX_WALL_SESSIONS];
	struct task_id waker;
	__u64 waker_stack;
	__u32 sleep_state; /* the task's __state when it last left its CPU */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct wall_tracks);
} wall_tracks SEC(".maps");

/* By number: older verifiers do not see that a loop over pointers ends. */
#define FOR_EACH_TRACK(track, all)                                                                 \
	for (int slot_ = 0; slot_ < MAX_WALL_SESSIONS; slot_++)                                    \
		for (struct wall_track *track = &(all)->tracks[slot_]; track && track->session;    \
		     track = NULL)

INLINE __u64 clip(const struct session_state *session, __u64 time_ns)
{
	return LAP_START(time_ns < session->until_ns ? time_ns : session->until_ns);
}

/* Starts the next lap, and returns the one that has ended. */
INLINE __u64 end_lap(struct wall_track *track, const struct session_state *session, __u64 now,
		     __u32 next_state)
{
	return __sync_lock_test_and_set(&track->lap, LAP(clip(session, now), next_state));
}

INLINE __u64 excess(__u64 a, __u64 b)
{
	return a > b ? a - b : 0;
}

INLINE __u64 lesser(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

INLINE __u64 lap_length(__u64 lap, const struct session_state *session, __u64 now)
{
	return excess(clip(session, now), LAP_START(lap));
}

/* Ends a lap on the CPU, and returns its length. */
INLINE __u64 end_running_lap(struct wall_track *track, const struct session_state *session,
			     __u64 now, __u32 next_state)
{
	__u64 length = lap_length(end_lap(track, session, now, next_state), session, now);

	track->cpu_ns += length;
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
 * shorter period, so that what is owed when it exits is a small part of what it has waited.
 */
INLINE __u64 charge(struct wall_track *track, enum sample_state state, __u64 length_ns,
		    const struct session_state *session)
{
	bool is_cut = track->is_cut;

	track->is_cut = false;
	if (!length_ns || is_cut || length_ns >= session->period_ns / LONG_WAIT_DIVISOR)
		return length_ns;

	__u64 period = (track->short_ns[state] += length_ns) / YOUNG_PERIOD_DIVISOR;
	__u64 weight = track->due_at_ns[state];

	if (period > session->period_ns)
		period = session->period_ns;
	if (length_ns >= period / LONG_WAIT_DIVISOR)
		return length_ns | WEIGHT_OF_SHORT_WAITS;
	track->owed_ns[state] += length_ns;
	if (track->owed_ns[state] < weight)
		return 0;
	track->owed_ns[state] -= weight;
	/* At random, or a loop of waits could fall in step with it. */
	track->due_at_ns[state] = LAP_START(period / 2 + bpf_get_prandom_u32() % period);
	return weight ? weight | WEIGHT_OF_SHORT_WAITS : 0;
}

/* Ends a blocked wait that began with so many `switches`; returns whether it is to be sampled. */
GLOBAL int wake(struct wall_track *track, __u64 now, __u64 switches, __u32 is_waker_seen)
{
	const struct session_state *session = track ? find_session(track->session) : NULL;

	if (!session || LAP_STATE(track->lap) != SAMPLE_BLOCKED || track->switches != switches)
		return false;

	__u64 lap = end_lap(track, session, now, SAMPLE_RUNNABLE);

	track->woken_ns = clip(session, now);
	track->is_waker_seen = is_waker_seen;
	track->blocked_ns = charge(track, SAMPLE_BLOCKED, lap_length(lap, session, now), session);
	return track->blocked_ns != 0;
}

/* For the sample of `blocked_ns`. */
INLINE enum wait_end end_of_wait(const struct wall_track *track)
{
	return track->is_waker_seen ? WAIT_WOKEN : WAIT_WOKEN_UNSEEN;
}

/* A task's clocks for a session, or NULL if it has none. */
INLINE struct wall_track *track_of(struct task_struct *task, const struct session_state *session)
{
	struct wall_tracks *tracks = bpf_task_storage_get(&wall_tracks, task, NULL, 0);
	struct wall_track *track =
		tracks ? &tracks->tracks[(session->wall_slot - 1) % MAX_WALL_SESSIONS] : NULL;

	return track && track->session == session->id ? track : NULL;
}

/* Starts a task's clocks, unless they are running. */
INLINE void enrol(struct task_struct *task, const struct session_state *session,
		  enum sample_state state, __u64 since_ns)
{
	struct wall_tracks *tracks =
		bpf_task_storage_get(&wall_tracks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct wall_track *track =
		tracks ? &tracks->tracks[(session->wall_slot - 1) % MAX_WALL_SESSIONS] : NULL;

	if (!track || track->session == session->id)
		return;
	*track = (struct wall_track){
		.lap = LAP(clip(session, since_ns), state),
		.cpu_ns = task->se.sum_exec_runtime + unaccounted_ns(task),
		.queued_ns = run_delay_of(task),
		.switches = switches_of(task),
	};
	if (state == SAMPLE_BLOCKED)
		tracks->sleep_state = task->__state;
	/* Other CPUs must see this last. */
	(void)__sync_lock_test_and_set(&track->session, session->id);
}

/*
 * Drops the time of a task that is outside the target, or it would be booked when the task is back.
 * No program sees it leave when it is moved to another cgroup, or renamed by another thread.
 */
INLINE void drop_time_away(struct wall_track *track, const struct session_state *session)
{
	__u64 lap = track->lap, now = bpf_ktime_get_ns();

	if (__sync_val_compare_and_swap(&track->lap, lap,
					LAP(clip(session, now), LAP_STATE(lap))) != lap)
		return;
	if (LAP_STATE(lap) == SAMPLE_RUNNING)
		track->cpu_ns += lap_length(lap, session, now);
	track->owed_ns[SAMPLE_RUNNING] = track->stolen_ns = 0;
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

/* Sends what is still owed, for the task in `sample`, so that its times add up. */
GLOBAL int send_remainders(struct wall_track *track, struct sample_event *sample)
{
	if (!track || !sample)
		return 0;
	sample->type = EVENT_SAMPLE;
	sample->session = track->session;
	sample->time_ns = LAP_START(track->lap);
	sample->user_stack = sample->kernel_stack = 0;
	__sync_fetch_and_add(&track->owed_ns[SAMPLE_RUNNABLE],
			     __sync_lock_test_and_set(&track->stolen_ns, 0));
	for (int state = 0; state < SAMPLE_STATES; state++) {
		sample->wall = (struct wall_part){
			.weight_ns = __sync_lock_test_and_set(&track->owed_ns[state], 0),
			.state = state,
			.kind = WALL_REMAINDER,
		};
		if (sample->wall.weight_ns)
			count_sample(sample, send_sample(sample));
	}
	return 0;
}

/* Publishes the kernel stack of a task that is not running; false if the ring is full. */
INLINE bool take_task_kernel_stack(struct unwinder *unwinder, struct task_struct *task, __u64 *key)
{
	struct stack_event *stack = &unwinder->stack;

	*key = 0;
	if (!adopt_kernel_frames(stack,
				 bpf_get_task_stack(task, stack->frames, kernel_frames_size(), 0)))
		return true;

	bool published = publish_stack(stack);

	*key = stack->key;
	return published;
}
