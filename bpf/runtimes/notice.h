/* What a native walk notes on its way, for the runtimes to go on from. */
#pragma once

#include "bpf/unwind/unwinder.h"

INLINE void forget_runtimes(struct runtime_walk *walk)
{
	walk->saw_jit = walk->saw_unread_interpreter = false;
	walk->generator = RUNTIME_NONE;
	walk->unclaimed = UNCLAIMED_NONE;
	if (!walk->has_met)
		return;
	walk->has_met = false;
	for (int id = 0; id < RUNTIME_IDS; id++)
		walk->met[id].id = RUNTIME_NONE;
}

/* The place for a runtime's file, which the caller fills in. */
INLINE struct runtime_file *meet_runtime(struct runtime_walk *walk, __u64 id)
{
	walk->has_met = true;
	return &walk->met[id];
}

INLINE void notice_code(struct runtime_walk *walk, const struct mapping *mapping,
			const struct file_state *file)
{
	__u64 base = mapping->start - frame_offset(mapping->first_frame);

	walk->saw_jit |= mapping->first_frame / FRAME_ANONYMOUS;
	walk->saw_unread_interpreter |= file->is_awaited;

	__u64 id = file->runtime.id;

	OPAQUE(id);
	if (!id || id >= RUNTIME_IDS)
		return;

	struct runtime_file *met = meet_runtime(walk, id);

	if (IS_GENERATOR(id))
		walk->generator = id;
	*met = file->runtime;
	for (int i = 0; i < RUNTIME_ADDRESSES; i++)
		met->addresses[i] += base;
}

/* The remainder is only for the verifier, which is content with any place in the unwinder. */
INLINE __u64 *stack_pointer_of(struct runtime_walk *walk, __u64 frame)
{
	OPAQUE(frame);
	return walk->stack_pointers - (WALK_MAX_FRAMES - 1) + ~frame % (2 * WALK_MAX_FRAMES);
}

/*
 * Where a FRAME_SCRIPT has its place until it is named: in the room for words. With two words a
 * frame, none is overwritten before its turn.
 */
INLINE struct script_place *script_place_of(struct stack_event *stack, __u64 frame)
{
	OPAQUE(frame);
	return (struct script_place *)&stack->frames[WALK_MAX_FRAMES] + frame % WALK_MAX_FRAMES;
}

/* Notes where the next native frame begins. */
INLINE void notice_frame(struct unwinder *unwinder)
{
	*stack_pointer_of(&unwinder->runtime, unwinder->stack.count) =
		unwinder->state.registers[GPR_SP];
}
