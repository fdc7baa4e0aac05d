/* A stack as BPF walked it, before its frames have names. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/base/alloc.h"

struct raw_stack {
	u64 key; /* 0 for one that the daemon finished itself */
	u64 last_seen_ns;
	u32 references;
	u16 count;
	u8 end; /* enum walk_end */
	bool is_kernel;
	struct runtime_part runtime;
	u64 *words;   /* the runtime's, behind the frames */
	u64 frames[]; /* innermost first */
};

/* An empty stack with one reference, and room for `capacity` frames. */
static inline struct raw_stack *raw_stack_new(size_t capacity)
{
	struct raw_stack *stack = allocated(malloc(sizeof(*stack) + capacity * sizeof(u64)));

	*stack = (struct raw_stack){ .references = 1 };
	return stack;
}

/* The same, with a copy of a runtime's part and its words. */
static inline struct raw_stack *
raw_stack_with_runtime(size_t capacity, const struct runtime_part *runtime, const u64 *words)
{
	struct raw_stack *stack = raw_stack_new(capacity + runtime->words);

	stack->runtime = *runtime;
	stack->words = stack->frames + capacity;
	for (size_t i = 0; i < runtime->words; i++)
		stack->words[i] = words[i];
	return stack;
}

/* How many frames are known to have called each other: in a JVM, none above generated code. */
static inline size_t raw_stack_sure_frames(const struct raw_stack *stack)
{
	for (size_t i = 0; stack->runtime.flags & RUNTIME_SKIPS_FRAMES && i < stack->count; i++)
		if (stack->frames[i] & FRAME_ANONYMOUS)
			return i + 1;
	return stack->count;
}

/* Adds a reference to a stack, or NULL, and returns it. */
static inline struct raw_stack *raw_stack_ref(struct raw_stack *stack)
{
	if (stack)
		stack->references++;
	return stack;
}

/* Drops a reference to a stack, or NULL. */
static inline void raw_stack_unref(struct raw_stack *stack)
{
	if (stack && !--stack->references)
		free(stack);
}
