/*
 * The main path of a sample of the current task. BPF walks the native stack, lets the runtimes add
 * their frames, and sends the sample. If an unwind table is not ready, it sends a copy of the rest
 * of the stack too, and the daemon finishes the walk.
 */
#pragma once

#include "bpf/runtimes/discovery.h"
#include "bpf/runtimes/runtimes.h"
#include "bpf/titles.h"
#include "bpf/wall/locks.h"

/* Called when the walk has stopped at a file whose unwind table is not ready. */
INLINE void prepare_copy(struct unwinder *unwinder, struct task_struct *task)
{
	if (!room_for_copy()) {
		add_frame(unwinder, current_frame(unwinder));
		unwinder->stack.end = WALK_NO_ROOM_FOR_COPY;
		return;
	}
	/* Start again: only the runtime's file tells whether generated code was walked right. */
	if (unwinder->runtime.unclaimed & UNCLAIMED_UNASKED &&
	    (unwinder->runtime.generator || unwinder->runtime.saw_unread_interpreter) &&
	    begin_own_walk(unwinder, task))
		unwinder->stack.end = WALK_NEEDS_TABLE;
	/* This precedes the runtimes' walks, since it may find an interpreter among the mappings.
	 */
	begin_copy(unwinder, false);
}

INLINE bool send_with_copy(struct unwinder *unwinder)
{
	/* Registers saved by the frames already walked lie below the copy. */
	for (int reg = 0; reg < GPR_COUNT; reg++)
		unwind_load(unwinder, reg);
	copy_own_stack(unwinder);
	return finish_copy(unwinder);
}

/* Sends the unwinder's sample with the current task's user stack; false if the ring is full. */
INLINE bool send_with_own_stack(struct unwinder *unwinder, struct task_struct *task,
				const bool is_wait)
{
	struct sample_event *sample = &unwinder->event.sample;
	struct vma_cache *cache = own_vma_cache(task);

	if (!cache || !begin_own_walk(unwinder, task))
		return send_sample(sample);
	if (wants_titles(sample->session))
		announce_own_title(unwinder);
	forget_runtimes(&unwinder->runtime);
	walk_stack(unwinder, cache);
	discover_runtimes(unwinder, false);
	if (unwinder->stack.end == WALK_NEEDS_TABLE)
		prepare_copy(unwinder, task);
	walk_own_runtimes(unwinder);
	if (is_wait)
		read_own_awaited_object(unwinder);
	if (!publish_stack(&unwinder->stack))
		return false;
	sample->user_stack = unwinder->stack.key;
	return unwinder->stack.end == WALK_NEEDS_TABLE ? send_with_copy(unwinder)
						       : send_sample(sample);
}

/* The key of the current task's user stack, or 0. It takes no copy, so it may end early. */
INLINE __u64 publish_own_stack(struct unwinder *unwinder, struct task_struct *task)
{
	struct vma_cache *cache = own_vma_cache(task);

	if (!cache || !begin_own_walk(unwinder, task))
		return 0;
	forget_runtimes(&unwinder->runtime);
	walk_stack(unwinder, cache);
	if (unwinder->stack.end == WALK_NEEDS_TABLE) {
		add_frame(unwinder, current_frame(unwinder));
		unwinder->stack.end = WALK_NO_ROOM_FOR_COPY;
	}
	walk_own_runtimes(unwinder);
	return publish_stack(&unwinder->stack) ? unwinder->stack.key : 0;
}
