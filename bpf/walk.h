/* Walks the user stack of the current task, on live memory. */
#pragma once

#include "bpf/files.h"
#include "bpf/stacks.h"

#define UNWIND_FUNCTION GLOBAL

INLINE bool unwind_read(struct unwinder *unwinder __attribute__((unused)), __u64 address,
			__u64 *word)
{
	return bpf_probe_read_user(word, sizeof(*word), (void *)address) == 0;
}

INLINE const union unwind_cell *unwind_cell(const void *arena, __u32 number)
{
	return bpf_map_lookup_elem((void *)arena, &number);
}

#include "bpf/shared/unwind_step.h"

/* The number of the entry in `recent` for the code at an address, or minus an enum walk_end. */
GLOBAL int find_code(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return -WALK_BAD_ADDRESS;
	for (int i = 0; i < RECENT_CODE; i++) {
		const struct mapping *mapping = &unwinder->recent[i].mapping;

		if (address >= mapping->start && address < mapping->end)
			return i;
	}
	if (!find_mapped(&unwinder->search, address) || !(unwinder->search.flags & VM_EXEC))
		return unwinder->state.chained ? -WALK_NO_RULE : -WALK_BAD_ADDRESS;

	__u32 entry = unwinder->recent_count++ % RECENT_CODE;
	int end = describe_code(unwinder, &unwinder->recent[entry]);

	return end ? -end : (int)entry;
}

GLOBAL int step_by_table(struct unwinder *unwinder, const struct unwind_table *table, __u64 offset)
{
	if (!unwinder || !table)
		return WALK_NO_RULE;

	__u32 number = table->arena;
	void *arena = bpf_map_lookup_elem(&arenas, &number);

	return unwind_step(unwinder, arena ? unwind_find_rule(arena, table, offset) : NULL);
}

INLINE int walk_one_frame(struct unwinder *unwinder)
{
	__u64 address = unwind_address(&unwinder->state);
	int entry = find_code(unwinder, address);

	if (entry < 0)
		return -entry;

	const struct code *code = &unwinder->recent[(__u32)entry % RECENT_CODE];
	__u64 frame = code->mapping.first_frame + (address - code->mapping.start);
	int only_frame = arch_is_foreign(&unwinder->saved)   ? WALK_FOREIGN_CODE
			 : arch_is_newborn(&unwinder->saved) ? WALK_WHOLE
							     : 0;

	if (!only_frame && (!code->file.ready || always_copy))
		return WALK_NEEDS_TABLE;
	notice_frame(unwinder);
	if (!push_frame(&unwinder->stack, frame))
		return WALK_TOO_DEEP;
	if (only_frame)
		return only_frame;
	return step_by_table(unwinder, &code->file.table, frame_offset(frame));
}

GLOBAL int walk_step(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;
	unwinder->stack.end = walk_one_frame(unwinder);
	return unwinder->stack.end;
}
DEFINE_LOOP(walk_step)

/* Whether the task's saved user registers belong to the memory that it has now. */
INLINE bool has_user_stack(struct task_struct *task)
{
	if (!task->mm || task->flags & PF_KTHREAD)
		return false;
	/*
	 * Midway through exec the memory is the new program's and the registers are the old one's.
	 * Only in the first exec after a fork can one tell that this point is still ahead.
	 */
	return !BPF_CORE_READ_BITFIELD(task, in_execve) ||
	       (task->flags & PF_FORKNOEXEC && task->mm->start_code);
}

/* Sets the unwinder on the task's innermost user frame; false if it has none. */
INLINE bool begin_walk(struct unwinder *unwinder, struct task_struct *task)
{
	if (!has_user_stack(task) ||
	    bpf_probe_read_kernel(&unwinder->saved, sizeof(unwinder->saved),
				  (void *)bpf_task_pt_regs(task)) ||
	    !unwinder->saved.pc /* io_uring's workers never leave the kernel */)
		return false;

	unwinder->task = (__u64)task;
	arch_first_state(&unwinder->saved, &unwinder->state);
	begin_vma_search(&unwinder->search, (__u64)task->mm);
	for (int i = 0; i < RECENT_CODE; i++)
		unwinder->recent[i].mapping.end = 0;
	begin_stack(&unwinder->stack, false);
	return true;
}

/* Fills in the unwinder's stack, with the reason why it ends. */
INLINE void walk_stack(struct unwinder *unwinder)
{
	LOOP(walk_step, WALK_MAX_FRAMES + 1, unwinder);
}
