/* The program on the CPU-clock events. Each recording has its own, with its id as their cookie. */
#pragma once

#include "bpf/cgroups.h"
#include "bpf/copy.h"
#include "bpf/wall_clocks.h"

/* Interrupt work runs on a stack of its own, so the idle task is idle while on the task's. */
INLINE bool is_truly_idle(struct task_struct *task, __u64 sp)
{
	return !task->pid && sp >= (__u64)task->stack && sp <= (__u64)bpf_task_pt_regs(task);
}

INLINE bool take_sample(struct saved_registers *interrupted, struct unwinder *unwinder,
			struct task_struct *task)
{
	struct sample_event *sample = &unwinder->event.sample;
	struct stack_event *stack = &unwinder->stack;

	sample->user_stack = sample->kernel_stack = 0;
	if ((__s64)interrupted->pc < 0 &&
	    adopt_kernel_frames(
		    stack, arch_kernel_stack(interrupted, stack->frames, kernel_frames_size()))) {
		if (!publish_stack(stack))
			return false;
		sample->kernel_stack = stack->key;
	}
	return send_with_own_stack(unwinder, task);
}

SEC("perf_event")
int on_cpu_clock(struct saved_registers *interrupted)
{
	struct session_state *session = find_session(bpf_get_attach_cookie(interrupted));
	struct task_struct *task = bpf_get_current_task_btf();
	struct unwinder *unwinder = own_unwinder(CONTEXT_SAMPLE);

	if (!session || !unwinder || is_truly_idle(task, interrupted->sp))
		return 0;

	struct sample_event *sample = &unwinder->event.sample;

	if (!identify_task(task, &sample->task) || !session_wants(session, task, &sample->task))
		return 0;
	sample->time_ns = bpf_ktime_get_ns();
	if (sample->time_ns < session->from_ns || sample->time_ns >= session->until_ns)
		return 0;
	sample->type = EVENT_SAMPLE;
	sample->session = session->id;
	name_task(task, &sample->task);
	if (session->is_history)
		sample->task.cgroup = announced_cgroup(task);
	sample->wall.weight_ns =
		session->wall_slot ? take_running_time(task, session, sample->time_ns) : 0;
	sample->wall.state = SAMPLE_RUNNING;
	sample->wall.is_remainder = sample->wall.waker_stack = 0;
	count_sample(sample, take_sample(interrupted, unwinder, task));
	return 0;
}
