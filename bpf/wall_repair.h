/*
 * Repairs a thread's clocks after scheduler events that no program saw. Linux 6.1 fails a look-up
 * in task storage while another is under way on that CPU, a kernel may run no tracing program while
 * certain tasks are current, and a thread may switch while its clocks are being started.
 *
 * A miss shows at the next event: the lap is in the wrong state, or the kernel has counted more
 * switches. The kernel's CPU and run-queue times then say how the time in between was spent.
 */
#pragma once

#include "bpf/wall_clocks.h"

/* A thread that is woken as it leaves its CPU looks blocked until it is on a run queue. */
#define MIN_INFERRED_WAIT_NS 100000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity___queued {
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

/* The kernel's word on a task. */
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
		*ns += excess(BPF_CORE_READ(queued, se.cfs_rq, rq, clock), since);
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
	sample->wall.kind = WALL_MISSED;
	sample->wall.state = state;
	sample->wall.weight_ns = weight_ns;
	count_sample(sample, send_sample(sample));
	return 0;
}

/* Brings a track into the state that the task is in. `sample` has the task and its last waker. */
GLOBAL int replay_missed_events(struct wall_track *track, const struct kernel_account *account,
				struct sample_event *sample)
{
	const struct session_state *session = track ? find_session(track->session) : NULL;

	if (!session || !account || !sample)
		return 0;

	struct task_struct *task = (struct task_struct *)account->task;
	__u64 lap = track->lap, start = LAP_START(lap), now = account->now, queued_ns = 0;
	__u64 cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime), length = excess(now, start);
	__u64 missed = account->switches - track->switches;
	bool knows_queue = add_queued_time(task, &queued_ns);
	bool was_running = LAP_STATE(lap) == SAMPLE_RUNNING;
	/* Then the stack that the thread has now is that of all its waiting since the lap began. */
	bool is_same_wait =
		knows_queue && account->state != SAMPLE_RUNNING && missed <= was_running;
	__u64 ran =
		is_same_wait && !was_running ? 0 : lesser(excess(cpu_ns, track->cpu_ns), length);
	__u64 blocked = excess(length - ran, excess(queued_ns, track->queued_ns));

	if (blocked < MIN_INFERRED_WAIT_NS || (LAP_STATE(lap) == SAMPLE_RUNNABLE && !missed))
		blocked = 0;
	if (__sync_val_compare_and_swap(&track->lap, lap,
					is_same_wait
						? LAP(clip(session, start + ran), SAMPLE_BLOCKED)
						: LAP(clip(session, now), account->state)) != lap)
		return 0;
	track->switches = account->switches;
	track->cpu_ns = cpu_ns;
	if (is_same_wait) {
		__sync_fetch_and_add(&track->owed_ns[SAMPLE_RUNNING],
				     lap_length(lap, session, start + ran));
		if (account->state == SAMPLE_RUNNABLE)
			wake(track, start + ran + blocked, account->switches, false);
		return 0;
	}

	__u64 woken = clip(session, start + blocked), resumed = clip(session, start + length - ran);

	track->queued_ns = queued_ns;
	track->is_cut = false;
	sample->wall.end = end_of_wait(track);
	send_missed_wait(sample, SAMPLE_BLOCKED, __sync_lock_test_and_set(&track->blocked_ns, 0),
			 track->woken_ns);
	sample->wall.end = WAIT_WOKEN_UNSEEN;
	send_missed_wait(sample, knows_queue ? SAMPLE_BLOCKED : SAMPLE_UNKNOWN,
			 excess(woken, start), woken);
	send_missed_wait(sample, SAMPLE_RUNNABLE, excess(resumed, woken), resumed);
	__sync_fetch_and_add(&track->owed_ns[SAMPLE_RUNNING], excess(clip(session, now), resumed));
	return 0;
}

/* The kernel sets a task's state before it takes the task off its CPU, and that may preempt it. */
INLINE bool is_in_step(const struct wall_track *track, enum sample_state state, __u64 switches)
{
	__u32 booked = LAP_STATE(track->lap);

	return track->switches == switches &&
	       (booked == state || (booked == SAMPLE_RUNNABLE && state == SAMPLE_BLOCKED));
}

/* Call before a track is used, with what the task is known to be in. It overwrites `sample`. */
INLINE void repair_clock(struct wall_tracks *tracks, struct wall_track *track,
			 struct task_struct *task, enum sample_state state, __u64 switches,
			 __u64 now, struct sample_event *sample)
{
	if (is_in_step(track, state, switches))
		return;

	const struct session_state *session = find_session(track->session);
	struct kernel_account account = { (__u64)task, now, switches, state };

	if (!session)
		return;
	sample->session =
		identify_task(task, &sample->task) && session_wants(session, task, &sample->task)
			? session->id
			: 0;
	name_task(task, &sample->task);
	sample->wall.waker = tracks->waker;
	sample->wall.waker_stack = tracks->waker_stack;
	if (track->switches != switches)
		tracks->sleep_state = task->__state;
	replay_missed_events(track, &account, sample);
}

/* The same for all of a task's tracks. */
INLINE void repair_clocks(struct wall_tracks *tracks, struct task_struct *task,
			  enum sample_state state, __u64 switches, __u64 now,
			  struct sample_event *sample)
{
#pragma clang loop unroll(disable)
	for (__u64 slot = 0; slot < MAX_WALL_SESSIONS; slot++)
		if (tracks->tracks[slot].session)
			repair_clock(tracks, &tracks->tracks[slot], task, state, switches, now,
				     sample);
}

/*
 * All that the current task has run since its last sample, which `sample` is to stand for. Of that
 * it keeps only the task, the session and the time.
 */
INLINE __u64 take_running_time(struct task_struct *task, const struct session_state *session,
			       struct sample_event *sample)
{
	struct wall_tracks *tracks = bpf_task_storage_get(&wall_tracks, task, NULL, 0);
	__u64 now = sample->time_ns;

	if (!tracks)
		return session->period_ns;

	struct wall_track *track = &tracks->tracks[(session->wall_slot - 1) % MAX_WALL_SESSIONS];

	if (track->session != session->id)
		return session->period_ns;
	repair_clock(tracks, track, task, SAMPLE_RUNNING, switches_of(task), now, sample);
	sample->time_ns = now;
	return end_running_lap(track, session, now, SAMPLE_RUNNING) +
	       __sync_lock_test_and_set(&track->owed_ns[SAMPLE_RUNNING], 0);
}
