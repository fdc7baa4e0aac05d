/*
 * The program on the CPU-clock events, where a sample begins; user_stack.h has the next steps. Each
 * recording has its own events, with its id in their cookie.
 */
#pragma once

#include "bpf/accounting.h"
#include "bpf/cgroups.h"
#include "bpf/known_processes.h"
#include "bpf/user_stack.h"
#include "bpf/wall/repair.h"

#define MAX_INTERRUPTS (~0ULL)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct hw_perf_event {
	__u64 interrupts;
};

struct perf_event {
	struct hw_perf_event hw;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

#pragma clang attribute pop

/* Whether the kernel stops the event after this sample, until the CPU's next tick. */
INLINE bool is_throttled(struct bpf_perf_event_data_kern *context)
{
	return BPF_CORE_READ(context, event, hw.interrupts) == MAX_INTERRUPTS;
}

/* Interrupt work runs on a stack of its own, so the idle task is idle while on the task's. */
INLINE bool is_truly_idle(struct task_struct *task, __u64 sp)
{
	return !task->pid && sp >= (__u64)task->stack && sp <= (__u64)bpf_task_pt_regs(task);
}

/* For a session that takes waits. Of a task that it does not want, the time is dropped. */
GLOBAL int weigh_clock_sample(struct sample_event *sample, __u32 session_id, bool is_wanted)
{
	struct session_state *session = find_session(session_id);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!sample || !session)
		return 0;
	if (is_wanted) {
		sample->wall.weight_ns = take_running_time(task, session, sample);
		return 0;
	}

	struct thread_clock *clock = clock_of(task, session);

	if (clock)
		drop_time_away(clock, session);
	return 0;
}

enum clock_verdict {
	CLOCK_OUT_OF_TIME,
	CLOCK_UNWANTED,
	CLOCK_WANTED,
};

/*
 * Fills in who is sampled and when; returns an enum clock_verdict. It is a function of its own so
 * that its variables take none of the BPF stack during the walk.
 */
GLOBAL int describe_clock_sample(struct unwinder *unwinder, __u32 session_id)
{
	struct session_state *session = find_session(session_id);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!unwinder || !session)
		return CLOCK_OUT_OF_TIME;

	struct sample_event *sample = &unwinder->event.sample;

	if (!identify_target(unwinder, session, task, &sample->task))
		return CLOCK_UNWANTED;
	sample->time_ns = bpf_ktime_get_ns();
	if (sample->time_ns >= session->until_ns && session->from_ns)
		report_usage_once(session->id, &sample->task);
	if (sample->time_ns < session->from_ns || sample->time_ns >= session->until_ns)
		return CLOCK_OUT_OF_TIME;
	sample->type = EVENT_SAMPLE;
	sample->session = session->id;
	sample->cpu = bpf_get_smp_processor_id();
	announce_cgroup(task, &sample->task);
	sample->wall.weight_ns = 0;
	return CLOCK_WANTED;
}

INLINE bool take_sample(struct saved_registers *interrupted, struct unwinder *unwinder,
			struct task_struct *task)
{
	struct sample_event *sample = &unwinder->event.sample;
	struct stack_event *stack = &unwinder->stack;

	sample->wall.state = SAMPLE_RUNNING;
	sample->wall.kind = WALL_SAMPLED;
	sample->user_stack = sample->kernel_stack = 0;
	if ((__s64)interrupted->pc < 0 &&
	    adopt_kernel_frames(
		    stack, arch_kernel_stack(interrupted, stack->frames, kernel_frames_size()))) {
		if (!publish_stack(stack))
			return false;
		sample->kernel_stack = stack->key;
	}
	return send_with_own_stack(unwinder, task, false);
}

SEC("perf_event")
int on_cpu_clock(struct saved_registers *interrupted)
{
	__u64 cookie = bpf_get_attach_cookie(interrupted);
	struct session_state *session = find_session(cookie);
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwinder *unwinder = own_unwinder();

	if (!session || !unwinder || (cookie >> 32 == SCOPE_IDLE && task->pid))
		return 0;
	if (is_throttled((void *)interrupted))
		__sync_fetch_and_add(task->pid ? &session->throttled : &session->throttled_idle, 1);
	if (is_truly_idle(task, interrupted->sp))
		return 0;

	struct sample_event *sample = &unwinder->event.sample;
	int verdict = describe_clock_sample(unwinder, session->id);

	if (session->wall_slot && verdict != CLOCK_OUT_OF_TIME)
		weigh_clock_sample(sample, session->id, verdict == CLOCK_WANTED);
	if (verdict == CLOCK_WANTED)
		count_sample(sample, take_sample(interrupted, unwinder, task));
	return 0;
}
