/*
 * Wall time. Each switch and wake-up adds to a thread's clocks, which is cheap. Stacks are taken
 * in proportion to time: for every long wait, and for a short one when a period's worth is owed.
 *
 * That is only known when the wait ends, and at that tracepoint the thread's memory is not yet the
 * CPU's. So the switch raises an interrupt on its own CPU. It arrives as soon as the scheduler
 * allows interrupts again, in the resumed thread, whose user stack is still that of the wait.
 */
#pragma once

#include "bpf/copy.h"
#include "bpf/wait_site.h"
#include "bpf/wall_repair.h"

/* The samples of the thread that a CPU is switching to. */
struct resumption {
	__u64 task, pc, sp;
	__u32 count;
	struct sample_event samples[MAX_WALL_SESSIONS * 2];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct resumption);
} resumptions SEC(".maps");

/* Nobody reads these events. Output to one raises the irq_work that would wake its reader. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} doorbells SEC(".maps");

INLINE struct resumption *own_resumption(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&resumptions, &zero);
}

INLINE struct sample_event *resumed_sample(struct resumption *resumption, __u32 number)
{
	OPAQUE(number);
	return &resumption->samples[number % (MAX_WALL_SESSIONS * 2)];
}

INLINE void owe_sample(struct resumption *resumption, const struct wall_track *track,
		       enum sample_state state, __u64 weight_ns, __u64 end_ns)
{
	struct sample_event *sample = resumed_sample(resumption, resumption->count++);

	sample->type = EVENT_SAMPLE;
	sample->session = track->session;
	sample->time_ns = end_ns;
	sample->wall = (struct wall_part){
		.weight_ns = weight_ns,
		.state = state,
		.end = end_of_wait(track),
	};
}

/* `cpu_ns` is the kernel's CPU time of the thread, here and below. */
GLOBAL int switch_out(struct wall_track *track, __u64 now, __u32 state, __u64 cpu_ns)
{
	const struct session_state *session = track ? find_session(track->session) : NULL;

	if (!session)
		return 0;

	__u64 length = excess(now, LAP_START(track->lap));
	__u64 ahead = lesser(excess(track->cpu_ns + length, cpu_ns), length);
	__u64 shift = lesser(ahead, MAX_EARLY_END_NS);
	__u64 ran = end_running_lap(track, session, now - shift, state);
	__u64 stolen = LAP_START(lesser(ahead - shift, ran));

	track->owed_ns[SAMPLE_RUNNING] += ran - stolen;
	track->stolen_ns += stolen;
	track->cpu_ns -= stolen;
	/* The rest of the difference is in CPU samples already. */
	if (excess(track->cpu_ns, cpu_ns) > MAX_EARLY_END_NS)
		track->cpu_ns = cpu_ns;
	return 0;
}

GLOBAL int switch_in(struct wall_track *track, struct resumption *resumption, __u64 now,
		     __u64 cpu_ns)
{
	const struct session_state *session = track ? find_session(track->session) : NULL;

	if (!session || !resumption)
		return 0;

	now -= lesser(excess(cpu_ns, track->cpu_ns), excess(now, LAP_START(track->lap)));

	__u64 length = lap_length(end_lap(track, session, now, SAMPLE_RUNNING), session, now);
	/* The rest of a wait that was cut must begin where the cut was. */
	__u64 stolen = track->stolen_ns && !track->is_cut
			       ? __sync_lock_test_and_set(&track->stolen_ns, 0)
			       : 0;
	__u64 weight = charge(track, SAMPLE_RUNNABLE, length + stolen, session);
	__u64 blocked = track->blocked_ns ? __sync_lock_test_and_set(&track->blocked_ns, 0) : 0;

	track->queued_ns += length;
	if (blocked)
		owe_sample(resumption, track, SAMPLE_BLOCKED, blocked, track->woken_ns);
	if (weight)
		owe_sample(resumption, track, SAMPLE_RUNNABLE, weight, clip(session, now));
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wall_tracks *tracks = bpf_task_storage_get(&wall_tracks, task, NULL, 0);
	struct task_struct *waker = bpf_get_current_task_btf();
	bool due = false;

	if (!tracks)
		return 0;

	__u64 now = bpf_ktime_get_ns(), switches = switches_of(task);

	FOR_EACH_TRACK (track, tracks)
		due |= wake(track, now, switches, true);

	struct unwinder *unwinder = due ? own_unwinder(CONTEXT_SAMPLE) : NULL;

	if (!unwinder)
		return 0;
	/* The daemon tells from the kernel stack whether it was that task or an interrupt. */
	tracks->waker_stack = 0;
	if (adopt_kernel_frames(&unwinder->stack, bpf_get_stack(arguments, unwinder->stack.frames,
								kernel_frames_size(), 0)) &&
	    publish_stack(&unwinder->stack))
		tracks->waker_stack = unwinder->stack.key;
	if (identify_task(waker, &tracks->waker))
		name_task(waker, &tracks->waker);
	else
		tracks->waker = (struct task_id){};
	return 0;
}

/* Sends the samples whose interrupt did not come in time, without their user frames. */
GLOBAL int give_up_resumption(struct resumption *resumption, struct unwinder *unwinder)
{
	if (!resumption || !unwinder)
		return 0;
	begin_stack(&unwinder->stack, false);
	unwinder->stack.end = WALK_MOVED_ON;

	bool published = publish_stack(&unwinder->stack);

	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < resumption->count; i++) {
		struct sample_event *sample = resumed_sample(resumption, i);

		sample->user_stack = unwinder->stack.key;
		if (sample->session)
			count_sample(sample, published && send_sample(sample));
	}
	resumption->count = 0;
	return 0;
}

/* Fills in all of the owed samples but their user stack, or empties those that are not wanted. */
INLINE void describe_resumption(struct resumption *resumption, struct unwinder *unwinder,
				struct task_struct *task, const struct wall_tracks *tracks)
{
	const struct saved_registers *saved = (void *)bpf_task_pt_regs(task);
	struct task_id *id = &unwinder->event.sample.task;
	__u64 kernel_stack = 0;
	bool visible = identify_task(task, id);

	name_task(task, id);
	if (visible && !take_task_kernel_stack(unwinder, task, &kernel_stack))
		kernel_stack = ~0ULL; /* no stack has this key, so the daemon counts the loss */
	resumption->task = (__u64)task;
	bpf_probe_read_kernel(&resumption->pc, sizeof(__u64), &saved->pc);
	bpf_probe_read_kernel(&resumption->sp, sizeof(__u64), &saved->sp);

	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < resumption->count; i++) {
		struct sample_event *sample = resumed_sample(resumption, i);
		const struct session_state *session = find_session(sample->session);

		if (!visible || !session || !session_wants(session, task, id))
			sample->session = 0;
		sample->task = *id;
		sample->kernel_stack = kernel_stack;
		sample->user_stack = 0;
		sample->wall.waker = tracks->waker;
		sample->wall.waker_stack = tracks->waker_stack;
		if (sample->wall.state == SAMPLE_BLOCKED)
			read_wait_site(&sample->wall.site, task, tracks->sleep_state);
	}
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct wall_tracks *leaving = bpf_task_storage_get(&wall_tracks, previous, NULL, 0);
	struct wall_tracks *coming = bpf_task_storage_get(&wall_tracks, next, NULL, 0);
	bool concerned = leaving;

	OPAQUE(concerned); /* or the compiler tests both pointers at once, by arithmetic */
	if (!concerned && !coming)
		return 0;

	struct resumption *resumption = own_resumption();
	struct unwinder *unwinder = own_unwinder(CONTEXT_SAMPLE);

	if (!resumption || !unwinder)
		return 0;
	if (resumption->count)
		give_up_resumption(resumption, unwinder);

	__u64 now = bpf_ktime_get_ns();
	bool preempted = (__u8)arguments[0] || !(__u32)arguments[3];

	if (leaving) {
		/* The kernel has counted this switch already. */
		__u64 switches = switches_of(previous);

		repair_clocks(leaving, previous, SAMPLE_RUNNING, switches - 1, now,
			      &unwinder->event.sample);
		leaving->sleep_state = arguments[3];
		FOR_EACH_TRACK (track, leaving) {
			track->switches = switches;
			track->queued_ns = run_delay_of(previous);
			switch_out(track, now, preempted ? SAMPLE_RUNNABLE : SAMPLE_BLOCKED,
				   previous->se.sum_exec_runtime);
		}
	}
	if (!coming)
		return 0;
	repair_clocks(coming, next, SAMPLE_RUNNABLE, switches_of(next), now,
		      &unwinder->event.sample);
	FOR_EACH_TRACK (track, coming)
		switch_in(track, resumption, now, next->se.sum_exec_runtime);
	if (!resumption->count)
		return 0;
	describe_resumption(resumption, unwinder, next, coming);
	if (bpf_perf_event_output(arguments, &doorbells, BPF_F_CURRENT_CPU, &now, sizeof(__u32)))
		give_up_resumption(resumption, unwinder);
	return 0;
}

SEC("raw_tp/" ARCH_IRQ_WORK_TRACEPOINT)
int on_resumed(void *arguments __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct resumption *resumption = own_resumption();
	struct unwinder *unwinder = own_unwinder(CONTEXT_SAMPLE);

	if (!resumption || !unwinder || !resumption->count)
		return 0;
	if (resumption->task != (__u64)task ||
	    (begin_walk(unwinder, task) &&
	     (unwinder->saved.pc != resumption->pc || unwinder->saved.sp != resumption->sp)))
		return give_up_resumption(resumption, unwinder);

#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < resumption->count; i++) {
		struct sample_event *sample = &unwinder->event.sample;

		*sample = *resumed_sample(resumption, i);
		if (sample->session)
			count_sample(sample, send_with_own_stack(unwinder, task));
	}
	resumption->count = 0;
	return 0;
}

INLINE void enrol_everywhere(struct task_struct *task, enum sample_state state)
{
	struct task_id id = {};

	if (!identify_task(task, &id))
		return;
#pragma clang loop unroll(disable)
	for (int slot = 0; slot < MAX_WALL_SESSIONS; slot++) {
		const struct session_state *session = find_session(wall_sessions[slot]);

		if (session && session_wants(session, task, &id))
			enrol(task, session, state, bpf_ktime_get_ns());
	}
}

/*
 * It runs after on_fork(), which was attached first. At sched_wakeup_new a run queue is locked, and
 * allocating there can deadlock Linux 6.1 when memory is short.
 */
SEC("tp_btf/sched_process_fork")
int on_new_thread(__u64 *arguments)
{
	enrol_everywhere((void *)arguments[1], SAMPLE_RUNNABLE);
	return 0;
}

/* A command is wanted from its exec on, and an exec brings a new name. */
SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	enrol_everywhere((void *)arguments[0], SAMPLE_RUNNING);
	return 0;
}

/* For the programs below. They run with interrupts on, and have no room for a sample. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_event);
} last_samples SEC(".maps");

/* Sends all that the current task still owes. */
INLINE void send_last_lap(struct wall_track *track, const struct session_state *session,
			  struct sample_event *sample)
{
	__sync_fetch_and_add(&track->owed_ns[SAMPLE_RUNNING],
			     end_running_lap(track, session, bpf_ktime_get_ns(), SAMPLE_RUNNING));
	send_remainders(track, sample);
}

SEC("tp_btf/sched_process_exit")
int on_last_lap(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct wall_tracks *tracks = bpf_task_storage_get(&wall_tracks, task, NULL, 0);
	__u32 zero = 0;
	struct sample_event *sample = bpf_map_lookup_elem(&last_samples, &zero);

	if (!tracks || !sample || !identify_task(task, &sample->task))
		return 0;
	repair_clocks(tracks, task, SAMPLE_RUNNING, switches_of(task), bpf_ktime_get_ns(), sample);
	name_task(task, &sample->task);
	FOR_EACH_TRACK (track, tracks) {
		const struct session_state *session = find_session(track->session);

		if (session && session_wants(session, task, &sample->task))
			send_last_lap(track, session, sample);
		track->session = 0;
	}
	return 0;
}

/* A process that renames itself leaves or joins the targets that go by name. */
SEC("tp_btf/task_rename")
int on_new_name(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	__u32 zero = 0;
	struct sample_event *sample = bpf_map_lookup_elem(&last_samples, &zero);
	struct task_id renamed = {};

	if (task->pid != task->tgid || task->pid != (__s32)bpf_get_current_pid_tgid() || !sample ||
	    !identify_task(task, &sample->task))
		return 0;
	name_task(task, &sample->task);
	bpf_probe_read_kernel_str(renamed.process, TASK_NAME_SIZE, (void *)arguments[1]);
#pragma clang loop unroll(disable)
	for (int slot = 0; slot < MAX_WALL_SESSIONS; slot++) {
		const struct session_state *session = find_session(wall_sessions[slot]);

		if (!session || session->kind != TARGET_NAME ||
		    (session->viewer && session->viewer != sample->task.owner))
			continue;

		bool matched = process_name_matches(&session->pattern, &sample->task);

		if (matched == !!process_name_matches(&session->pattern, &renamed))
			continue;

		struct wall_track *track = track_of(task, session);

		if (track && matched)
			send_last_lap(track, session, sample);
		if (track)
			track->session = 0;
		if (!matched)
			enrol(task, session, SAMPLE_RUNNING, bpf_ktime_get_ns());
	}
	return 0;
}
