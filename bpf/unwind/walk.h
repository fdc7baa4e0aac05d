/* Walks a user stack, on live memory. */
#pragma once

#include "bpf/unwind/inherited_record.h"
#include "bpf/runtimes/hotspot/crossing.h"
#include "bpf/runtimes/python/trampoline.h"
#include "bpf/unwind/quick_walk.h"
#include "bpf/unwind/uprobes.h"

INLINE bool add_frame(struct unwinder *unwinder, __u64 frame)
{
	notice_frame(unwinder);
	return push_frame(&unwinder->stack, frame);
}

/* The frame that the unwinder is on, once it has entered its mapping. */
INLINE __u64 current_frame(const struct unwinder *unwinder)
{
	return unwinder->mapping.first_frame +
	       (unwind_address(&unwinder->state) - unwinder->mapping.start);
}

/* Returns why the walk ends, or goes on, or WALK_NOT_ITS_CODE for RULE_RUNTIME. */
GLOBAL int step_by_table(struct unwinder *unwinder, const struct file_state *file)
{
	if (!unwinder || !file)
		return WALK_NO_RULE;

	__u64 frame = current_frame(unwinder);

	if (unwinder->only_frame)
		return add_frame(unwinder, frame) ? (int)unwinder->only_frame : WALK_TOO_DEEP;
	if (!file->ready || always_copy)
		return WALK_NEEDS_TABLE;

	const struct unwind_rule *rule = rule_in_table(file, frame);
	int end = unwind_planted(&unwinder->state, rule);

	if (end)
		return end;
	if (frame & FRAME_ANONYMOUS)
		rule = find_python_trampoline(unwinder) ? &unwinder->runtime.trampoline : NULL;
	else
		cache_rule(frame, rule);
	if (rule && rule->kind == RULE_RUNTIME)
		return WALK_NOT_ITS_CODE;
	return add_frame(unwinder, frame) ? unwind_step(unwinder, rule) : WALK_TOO_DEEP;
}

/* Adds the frame that a runtime has stepped from, with that step's result. */
GLOBAL int add_generated_frame(struct unwinder *unwinder, int end)
{
	if (!unwinder)
		return WALK_NO_RULE;

	const struct generated_step *step = &unwinder->generated;
	__u64 number = unwinder->stack.count;

	OPAQUE(number);
	if (number >= WALK_MAX_FRAMES)
		return WALK_TOO_DEEP;
	if (step->shown == FRAME_SCRIPT && unwinder->runtime.java_stage == JAVA_UNASKED)
		*script_place_of(&unwinder->stack, number) = step->place;
	if (step->shown > FRAME_GENERATED)
		unwinder->runtime.unclaimed |= UNCLAIMED_REFUSED;
	push_frame(&unwinder->stack, step->shown);
	return end;
}

/* For a frame with RULE_RUNTIME. */
INLINE int step_by_own_runtime(struct unwinder *unwinder, const struct file_state *file)
{
	notice_frame(unwinder);

	int end = step_generated(unwinder, &file->runtime, current_frame(unwinder));

	if (end != WALK_NOT_ITS_CODE)
		return add_generated_frame(unwinder, end);
	return push_frame(&unwinder->stack, unwinder->generated.code) ? unwind_step(unwinder, NULL)
								      : WALK_TOO_DEEP;
}

/* For a frame in generated code. Returns why the walk ends, or goes on, or WALK_NOT_ITS_CODE. */
INLINE int step_by_runtime(struct unwinder *unwinder)
{
	if (unwinder->only_frame || always_copy)
		return WALK_NOT_ITS_CODE;
	if (!unwinder->runtime.generator && !recall_generator(unwinder)) {
		unwinder->runtime.unclaimed |= UNCLAIMED_UNASKED;
		return cross_java(unwinder);
	}
	notice_frame(unwinder);

	int end = step_generated(unwinder, generator_of(unwinder), current_frame(unwinder));

	if (end != WALK_NOT_ITS_CODE)
		return add_generated_frame(unwinder, end);
	unwinder->runtime.unclaimed |= UNCLAIMED_REFUSED;
	return cross_java(unwinder);
}

/*
 * Only its runtime's code calls a FRAME_SCRIPT. If that is one too, as it mostly is, its mapping is
 * not needed. A JIT compiler has many, and changes them too often for the cache.
 */
INLINE int step_to_next_script(struct unwinder *unwinder)
{
	notice_frame(unwinder);

	int end = step_generated(unwinder, generator_of(unwinder), UNKNOWN_CODE);

	return end == WALK_NOT_ITS_CODE ? end : add_generated_frame(unwinder, end);
}

INLINE bool is_after_script(const struct stack_event *stack)
{
	__u64 last = stack->count - 1;

	OPAQUE(last);
	return last < WALK_MAX_FRAMES && stack->frames[last] == FRAME_SCRIPT;
}

INLINE int walk_one_frame(struct unwinder *unwinder, struct vma_cache *cache)
{
	int end = is_after_script(&unwinder->stack) ? step_to_next_script(unwinder)
						    : WALK_NOT_ITS_CODE;

	if (end != WALK_NOT_ITS_CODE)
		return end;
	end = enter_mapping(unwinder, cache, unwind_address(&unwinder->state));
	if (end)
		return end;
	if (unwinder->state.chained && came_by_inherited_record(unwinder))
		return WALK_NO_FRAME_POINTERS;

	__u64 frame = current_frame(unwinder), rule = cached_rule(frame);

	if (short_rule_serves(&unwinder->state, rule) && !unwinder->only_frame)
		return add_frame(unwinder, frame) ? short_step(unwinder, rule) : WALK_TOO_DEEP;
	end = frame & FRAME_ANONYMOUS ? step_by_runtime(unwinder) : WALK_NOT_ITS_CODE;

	const struct file_state *file = &entered_file(unwinder, cache)->state;

	if (end == WALK_NOT_ITS_CODE && (rule != CACHED_RUNTIME_RULE || unwinder->only_frame))
		end = step_by_table(unwinder, file);
	return end == WALK_NOT_ITS_CODE ? step_by_own_runtime(unwinder, file) : end;
}

/*
 * The main thread's stack is the mapping with the arguments, and that of a C library's thread ends
 * at its descriptor. One that cannot be found may be anywhere.
 */
GLOBAL int find_thread_stacks(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct task_struct *task = task_of(unwinder);
	struct thread_stacks *stacks = &unwinder->state.stacks;
	struct vma_search *search = &unwinder->search;
	bool is_main = BPF_CORE_READ(task, pid) == BPF_CORE_READ(task, tgid);
	__u64 top = is_main ? BPF_CORE_READ(task, mm, start_stack) : arch_thread_pointer(task);

	stacks->first_sp = BPF_CORE_READ(task, mm, start_stack);
	stacks->for_signals.start = BPF_CORE_READ(task, sas_ss_sp);
	stacks->for_signals.size = BPF_CORE_READ(task, sas_ss_size);
	if (!is_main && !BPF_CORE_READ(task, clear_child_tid))
		stacks->own = (struct address_range){};
	else if (find_mapped(search, top))
		stacks->own =
			(struct address_range){ search->first, (is_main ? search->last : top) + 1 -
								       search->first };
	else
		stacks->own = (struct address_range){ 0, ~0ULL };
	return 0;
}

/* One for each frame, and one to cross the Java frames that it has called. */
#define WALK_MAX_STEPS (2 * WALK_MAX_FRAMES + 1)

static long walk_loop(__u32 index __attribute__((unused)), struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;

	unwinder->stack.end = walk_one_frame(unwinder, walk->cache);
	return unwinder->stack.end != WALK_GOES_ON;
}

INLINE void before_steps(struct unwinder *unwinder)
{
	unwinder->mapping.end = 0;
	unwinder->entered = 0;
	unwinder->only_frame = arch_is_foreign(&unwinder->saved)   ? WALK_FOREIGN_CODE
			       : arch_is_newborn(&unwinder->saved) ? WALK_WHOLE
								   : WALK_GOES_ON;
}

INLINE void after_steps(struct unwinder *unwinder)
{
	if (unwinder->stack.end != WALK_NO_KNOWN_START)
		return;
	find_thread_stacks(unwinder);
	unwinder->stack.end = unwind_judge_start(&unwinder->state);
}

/* Fills in the current task's stack, with the reason why it ends. */
INLINE void walk_stack(struct unwinder *unwinder, struct vma_cache *cache)
{
	struct walk walk = { unwinder, cache };

	before_steps(unwinder);
	if (walk_quickly(&walk))
		return;
	bpf_loop(WALK_MAX_STEPS, walk_loop, &walk, 0);
	if (unwinder->stack.end == WALK_AT_JAVA) {
		walk_own_java(unwinder);
		bpf_loop(WALK_MAX_STEPS, walk_loop, &walk, 0);
	}
	after_steps(unwinder);
}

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
	unwinder->window.reach = 0;
	unwinder->runtime.java_stage = JAVA_UNASKED;
	begin_stack(&unwinder->stack, false);
	return true;
}

/* The same for the current task. */
INLINE bool begin_own_walk(struct unwinder *unwinder, struct task_struct *task)
{
	if (!begin_walk(unwinder, task))
		return false;
	if (task->utask)
		undo_uprobe(unwinder);
	return true;
}
