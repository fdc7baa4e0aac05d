/*
 * Wall time. Each switch and wake-up adds to a thread's clocks, which is cheap. Stacks are taken
 * in proportion to time: for every long wait, and for a short one when a period's worth is pending.
 *
 * That is only known when the wait ends, and at that tracepoint the thread's memory is not yet the
 * CPU's. So the switch raises a self-IPI, by irq_work. It arrives as soon as the scheduler
 * allows interrupts again, in the resumed thread, whose user stack is still that of the wait.
 */
#pragma once

#include "bpf/cgroups.h"
#include "bpf/user_stack.h"
#include "bpf/wall/cpu_contention.h"
#include "bpf/wall/repair.h"

/* The wake-up samples: those of the thread that a CPU is switching to. */
struct wakeup {
	__u64 task, pc, sp;
	__u32 count;
	struct sample_event samples[MAX_WALL_SESSIONS * 2];
	struct sample_event missed; /* scratch for repair_clocks() */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wakeup);
} wakeups SEC(".maps");

/* Nobody reads these events. Output to one raises the irq_work that would wake its reader. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} self_ipis SEC(".maps");

INLINE struct wakeup *own_wakeup(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&wakeups, &zero);
}

INLINE struct sample_event *wakeup_sample(struct wakeup *wakeup, __u32 number)
{
	OPAQUE(number);
	return &wakeup->samples[number % (MAX_WALL_SESSIONS * 2)];
}

INLINE void add_wakeup_sample(struct wakeup *wakeup, const struct thread_clock *clock,
			      enum sample_state state, __u64 weight_ns, __u64 length_ns,
			      __u64 end_ns)
{
	struct sample_event *sample = wakeup_sample(wakeup, wakeup->count++);

	sample->type = EVENT_SAMPLE;
	sample->session = clock->session;
	sample->time_ns = end_ns;
	begin_wall_part(&sample->wall, state, weight_ns);
	sample->wall.length_ns = length_ns;
	sample->wall.end = end_of_wait(clock);
}

/* `cpu_ns` is the kernel's CPU time of the thread, here and below. */
GLOBAL int switch_out(struct thread_clock *clock, __u64 now, __u32 state, __u64 cpu_ns)
{
	const struct session_state *session = clock ? find_session(clock->session) : NULL;

	if (!session)
		return 0;

	__u64 length = saturating_sub(now, INTERVAL_START(clock->interval));
	__u64 ahead = min_u64(saturating_sub(clock->cpu_ns + length, cpu_ns), length);
	__u64 shift = min_u64(ahead, MAX_EARLY_END_NS);
	__u64 ran = end_running_interval(clock, session, now - shift, state);
	__u64 stolen = INTERVAL_START(min_u64(ahead - shift, ran));

	clock->pending_ns[SAMPLE_RUNNING] += ran - stolen;
	clock->stolen_ns += stolen;
	clock->cpu_ns -= stolen;
	/* The rest of the difference is in CPU samples already. */
	if (saturating_sub(clock->cpu_ns, cpu_ns) > MAX_EARLY_END_NS)
		clock->cpu_ns = cpu_ns;
	return 0;
}

GLOBAL int switch_in(struct thread_clock *clock, struct wakeup *wakeup, __u64 now, __u64 cpu_ns)
{
	const struct session_state *session = clock ? find_session(clock->session) : NULL;

	if (!session || !wakeup)
		return 0;

	now -= min_u64(saturating_sub(cpu_ns, clock->cpu_ns),
		       saturating_sub(now, INTERVAL_START(clock->interval)));

	__u64 length =
		interval_length(end_interval(clock, session, now, SAMPLE_RUNNING), session, now);
	/* The rest of a wait that was cut must begin where the cut was. */
	__u64 stolen = clock->stolen_ns && !clock->is_cut
			       ? __sync_lock_test_and_set(&clock->stolen_ns, 0)
			       : 0;
	__u64 weight = charge(clock, SAMPLE_RUNNABLE, length + stolen, session);
	__u64 blocked = clock->blocked_ns ? __sync_lock_test_and_set(&clock->blocked_ns, 0) : 0;

	clock->queued_ns += length;
	if (blocked)
		add_wakeup_sample(wakeup, clock, SAMPLE_BLOCKED, blocked, clock->blocked_length_ns,
				  clock->woken_ns);
	if (weight)
		add_wakeup_sample(wakeup, clock, SAMPLE_RUNNABLE, weight, length,
				  clip(session, now));
	return 0;
}

/* Whether a thread may be woken by the release of a lock: in the kernel, or one of these calls. */
INLINE bool may_await_lock(struct task_struct *task, const struct thread_clocks *clocks)
{
	__u32 syscall = SAVED((struct saved_registers *)bpf_task_pt_regs(task), syscall);

	return clocks->sleep_state & TASK_UNINTERRUPTIBLE || syscall == SYSCALL_FUTEX ||
	       syscall == SYSCALL_FLOCK || syscall == SYSCALL_FCNTL || syscall == SYSCALL_SEMOP ||
	       syscall == SYSCALL_SEMTIMEDOP;
}

/* For the current task, which is that of the unwinder's sample. */
GLOBAL int announce_waker(struct unwinder *unwinder)
{
	bool is_title_wanted = false;

	if (!unwinder || !unwinder->event.sample.task.tid)
		return 0;
	announce_cgroup(bpf_get_current_task_btf(), &unwinder->event.sample.task);
	for (int slot = 0; slot < MAX_WALL_SESSIONS; slot++)
		is_title_wanted |= wall_sessions[slot] && wants_titles(wall_sessions[slot]);
	return is_title_wanted ? announce_own_title(unwinder) : 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread_clocks *clocks = bpf_task_storage_get(&thread_clocks, task, NULL, 0);
	struct task_struct *waker = bpf_get_current_task_btf();
	bool due = false;

	if (!clocks)
		return 0;

	__u64 now = bpf_ktime_get_ns(), switches = switches_of(task);

	clocks->throttled_ns = throttled_time_of(task);
	FOR_EACH_CLOCK(clock, clocks)
	due |= wake(clock, now, switches, true);

	struct unwinder *unwinder = due ? own_unwinder() : NULL;

	if (!unwinder)
		return 0;
	/* The daemon tells from the kernel stack whether it was that task or an interrupt. */
	clocks->waker_stack = 0;
	if (adopt_kernel_frames(&unwinder->stack, bpf_get_stack(arguments, unwinder->stack.frames,
								kernel_frames_size(), 0)) &&
	    publish_stack(&unwinder->stack))
		clocks->waker_stack = unwinder->stack.key;
	describe_task(waker, &clocks->waker);
	unwinder->event.sample.task = clocks->waker;
	announce_waker(unwinder);
	clocks->waker_user_stack = clocks->waker.tid && may_await_lock(task, clocks)
					   ? publish_own_stack(unwinder, waker)
					   : 0;
	return 0;
}

/* Sends the samples whose interrupt did not come in time, without their user frames. */
GLOBAL int flush_without_user_stack(struct wakeup *wakeup, struct unwinder *unwinder)
{
	if (!wakeup || !unwinder)
		return 0;
	begin_stack(&unwinder->stack, false);
	unwinder->stack.end = WALK_MOVED_ON;

	bool published = publish_stack(&unwinder->stack);

	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < wakeup->count; i++) {
		struct sample_event *sample = wakeup_sample(wakeup, i);

		sample->user_stack = unwinder->stack.key;
		if (sample->session)
			count_sample(sample, published && send_sample(sample));
	}
	wakeup->count = 0;
	return 0;
}

/* Fills in all of the wake-up samples but their user stack, or empties those that are not wanted.
 */
INLINE void describe_wakeup(struct wakeup *wakeup, struct unwinder *unwinder,
			    struct task_struct *task, const struct thread_clocks *clocks,
			    struct task_struct *previous)
{
	const struct saved_registers *saved = (void *)bpf_task_pt_regs(task);
	struct task_id *id = &wakeup->missed.task;
	__u64 kernel_stack = 0,
	      throttled_ns = saturating_sub(throttled_time_of(task), clocks->throttled_ns);
	bool visible = identify_task(task, id);

	name_task(task, id);
	announce_cgroup(task, id);
	if (visible && !take_task_kernel_stack(&unwinder->stack, task, &kernel_stack))
		kernel_stack = ~0ULL; /* no stack has this key, so the daemon counts the loss */
	wakeup->task = (__u64)task;
	bpf_probe_read_kernel(&wakeup->pc, sizeof(__u64), &saved->pc);
	bpf_probe_read_kernel(&wakeup->sp, sizeof(__u64), &saved->sp);

	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < wakeup->count; i++) {
		struct sample_event *sample = wakeup_sample(wakeup, i);
		const struct session_state *session = find_session(sample->session);

		if (!visible || !session || !session_wants(session, task, id))
			sample->session = 0;
		sample->task = *id;
		sample->kernel_stack = kernel_stack;
		sample->user_stack = 0;
		sample->wall.waker = clocks->waker;
		sample->wall.waker_stack = clocks->waker_stack;
		sample->wall.waker_user_stack = clocks->waker_user_stack;
		if (sample->wall.state == SAMPLE_BLOCKED)
			read_wait_site(&sample->wall.site, task, clocks->sleep_state);
		else
			explain_ended_wait(sample, previous, throttled_ns);
	}
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct thread_clocks *leaving = bpf_task_storage_get(&thread_clocks, previous, NULL, 0);
	struct thread_clocks *coming = bpf_task_storage_get(&thread_clocks, next, NULL, 0);
	bool concerned = leaving;

	note_long_run(previous);
	OPAQUE(concerned); /* or the compiler tests both pointers at once, by arithmetic */
	if (!concerned && !coming)
		return 0;

	struct wakeup *wakeup = own_wakeup();
	struct unwinder *unwinder = own_unwinder();

	if (!wakeup || !unwinder)
		return 0;
	if (wakeup->count)
		flush_without_user_stack(wakeup, unwinder);

	__u64 now = bpf_ktime_get_ns();
	bool preempted = (__u8)arguments[0] || !(__u32)arguments[3];

	if (leaving) {
		/* The kernel has counted this switch already. */
		__u64 switches = switches_of(previous);

		repair_clocks(leaving, previous, SAMPLE_RUNNING, switches - 1, now,
			      &wakeup->missed);
		leaving->sleep_state = arguments[3];
		if (preempted)
			leaving->throttled_ns = throttled_time_of(previous);
		FOR_EACH_CLOCK(clock, leaving)
		{
			clock->switches = switches;
			clock->queued_ns = run_delay_of(previous);
			switch_out(clock, now, preempted ? SAMPLE_RUNNABLE : SAMPLE_BLOCKED,
				   previous->se.sum_exec_runtime);
		}
	}
	if (!coming)
		return 0;
	repair_clocks(coming, next, SAMPLE_RUNNABLE, switches_of(next), now, &wakeup->missed);
	FOR_EACH_CLOCK(clock, coming)
	switch_in(clock, wakeup, now, next->se.sum_exec_runtime);
	if (!wakeup->count)
		return 0;
	describe_wakeup(wakeup, unwinder, next, coming, previous);
	if (bpf_perf_event_output(arguments, &self_ipis, BPF_F_CURRENT_CPU, &now, sizeof(__u32)))
		flush_without_user_stack(wakeup, unwinder);
	return 0;
}

SEC("raw_tp/" ARCH_IRQ_WORK_TRACEPOINT)
int on_resumed(void *arguments __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct wakeup *wakeup = own_wakeup();
	struct unwinder *unwinder = own_unwinder();

	if (!wakeup || !unwinder || !wakeup->count)
		return 0;
	if (wakeup->task != (__u64)task ||
	    (begin_walk(unwinder, task) &&
	     (unwinder->saved.pc != wakeup->pc || unwinder->saved.sp != wakeup->sp)))
		return flush_without_user_stack(wakeup, unwinder);

#pragma clang loop unroll(disable)
	for (__u32 i = 0; i < MAX_WALL_SESSIONS * 2 && i < wakeup->count; i++) {
		struct sample_event *sample = &unwinder->event.sample;

		*sample = *wakeup_sample(wakeup, i);
		if (sample->session)
			count_sample(sample, send_with_own_stack(unwinder, task, true));
	}
	wakeup->count = 0;
	return 0;
}

INLINE void start_tracking_everywhere(struct task_struct *task, enum sample_state state)
{
	struct task_id id = {};

	if (!identify_task(task, &id))
		return;
#pragma clang loop unroll(disable)
	for (int slot = 0; slot < MAX_WALL_SESSIONS; slot++) {
		const struct session_state *session = find_session(wall_sessions[slot]);

		if (session && session_wants(session, task, &id))
			start_tracking(task, session, state, bpf_ktime_get_ns());
	}
}

/*
 * It runs after on_fork(), which was attached first. At sched_wakeup_new a run queue is locked, and
 * allocating there can deadlock Linux 6.1 when memory is short.
 */
SEC("tp_btf/sched_process_fork")
int on_new_thread(__u64 *arguments)
{
	start_tracking_everywhere((void *)arguments[1], SAMPLE_RUNNABLE);
	return 0;
}

/* A command is wanted from its exec on, and an exec brings a new name. */
SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	start_tracking_everywhere((void *)arguments[0], SAMPLE_RUNNING);
	return 0;
}

/* For the programs below. They run with interrupts on, and have no room for a sample. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_event);
} last_samples SEC(".maps");

/* Sends all pending time of the current task. */
INLINE void send_last_interval(struct thread_clock *clock, const struct session_state *session,
			       struct sample_event *sample)
{
	__sync_fetch_and_add(
		&clock->pending_ns[SAMPLE_RUNNING],
		end_running_interval(clock, session, bpf_ktime_get_ns(), SAMPLE_RUNNING));
	send_remainders(clock, sample);
}

SEC("tp_btf/sched_process_exit")
int on_last_interval(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread_clocks *clocks = bpf_task_storage_get(&thread_clocks, task, NULL, 0);
	__u32 zero = 0;
	struct sample_event *sample = bpf_map_lookup_elem(&last_samples, &zero);

	if (!clocks || !sample || !identify_task(task, &sample->task))
		return 0;
	repair_clocks(clocks, task, SAMPLE_RUNNING, switches_of(task), bpf_ktime_get_ns(), sample);
	name_task(task, &sample->task);
	FOR_EACH_CLOCK(clock, clocks)
	{
		const struct session_state *session = find_session(clock->session);

		if (session && session_wants(session, task, &sample->task))
			send_last_interval(clock, session, sample);
		clock->session = 0;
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

		struct thread_clock *clock = clock_of(task, session);

		if (clock && matched)
			send_last_interval(clock, session, sample);
		if (clock)
			clock->session = 0;
		if (!matched)
			start_tracking(task, session, SAMPLE_RUNNING, bpf_ktime_get_ns());
	}
	return 0;
}
