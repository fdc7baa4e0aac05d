/* A thread that is passing a uprobe is not quite where its registers say. */
#pragma once

#include "bpf/unwind/unwinder.h"

#define OUT_OF_LINE_SLOT_SIZE 128
#define FUNCTION_ALIGNMENT 16

#ifdef ARCH_BREAKPOINT
/*
 * Just past a breakpoint, its instruction has not run yet if the return address is still on top of
 * the stack. Before an aligned address the same byte is padding, unless it follows the stack check
 * of a Go function, where its probe is.
 */
INLINE void undo_breakpoint(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;
	__u64 top = 0, before = 0;

	bpf_probe_read_user(&before, sizeof(before), (void *)state->pc - sizeof(before));
	if (before >> 56 != ARCH_BREAKPOINT || state->after_call ||
	    (state->pc % FUNCTION_ALIGNMENT == 0 && !ARCH_ENDS_STACK_CHECK(before)))
		return;
	bpf_probe_read_user(&top, sizeof(top), (void *)state->registers[GPR_SP]);
	if (find_mapped(&unwinder->search, top) && unwinder->search.flags & VM_EXEC)
		state->pc--;
}
#endif

/* Moves the first frame of the current task back into the function with the probe. */
GLOBAL int undo_uprobe(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct task_struct *task = task_of(unwinder);
	struct uprobe_task *probed = BPF_CORE_READ(task, utask);
	struct unwind_state *state = &unwinder->state;
	__u64 into_slot = state->pc - BPF_CORE_READ(probed, xol_vaddr);

	/* The instruction under the breakpoint runs from a copy. */
	if (BPF_CORE_READ(probed, active_uprobe) && into_slot < OUT_OF_LINE_SLOT_SIZE) {
		state->pc = BPF_CORE_READ(probed, vaddr) + into_slot;
		return 0;
	}
#ifdef ARCH_BREAKPOINT
	undo_breakpoint(unwinder);
#endif
	return 0;
}
