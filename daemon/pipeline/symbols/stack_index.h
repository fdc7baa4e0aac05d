/*
 * Adds whole call paths to a profile's stacks. profile_add_stack() needs a frame's parent before
 * it can look for the frame, so in a large profile it waits for memory twice for each. Here a
 * stack is hashed by its frames, and those waits overlap.
 */
#pragma once

#include "lib/profile/profile.h"

struct stack_index {
	struct profile *profile;
	struct stack_slot *slots;
	u32 mask, count;
	u64 seed;
};

/* Starts an index, through which all stacks of the profile are to be added from now on. */
void stack_index_init(struct stack_index *index, struct profile *profile);

/* Frees what it holds. */
void stack_index_release(struct stack_index *index);

/*
 * The stack of these frames, outermost first, under `parent`. The same arguments give the same id,
 * but a stack that is reached from another parent may get a second one.
 */
u32 stack_index_add(struct stack_index *index, u32 parent, const u32 *frames, size_t count);

/* How many bytes it takes. */
size_t stack_index_memory(const struct stack_index *index);
