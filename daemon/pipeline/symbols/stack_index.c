#include "daemon/pipeline/symbols/stack_index.h"

#include "daemon/base/hash.h"

#define FIRST_SLOTS 256
#define FRAMES_AT_ONCE 64

struct stack_slot {
	u32 hash;
	u32 stack; /* 0 in a free slot */
};

void stack_index_init(struct stack_index *index, struct profile *profile)
{
	*index = (struct stack_index){
		.profile = profile,
		.slots = xcalloc(FIRST_SLOTS, sizeof(struct stack_slot)),
		.mask = FIRST_SLOTS - 1,
		.seed = hash_new_seed(),
	};
	profile->repeat_stacks = true;
}

void stack_index_release(struct stack_index *index)
{
	free(TAKE_PTR(index->slots));
}

size_t stack_index_memory(const struct stack_index *index)
{
	return ((size_t)index->mask + 1) * sizeof(struct stack_slot);
}

/* The first slot from `at` on that has the hash or is free. */
static u32 next_candidate(const struct stack_index *index, u32 at, u32 hash)
{
	for (at &= index->mask; index->slots[at].stack && index->slots[at].hash != hash;)
		at = (at + 1) & index->mask;
	return at;
}

static void grow(struct stack_index *index)
{
	struct stack_index old = *index;

	index->mask = old.mask * 2 + 1;
	index->slots = xcalloc((size_t)index->mask + 1, sizeof(struct stack_slot));
	for (size_t i = 0; i <= old.mask; i++) {
		if (!old.slots[i].stack)
			continue;

		u32 at = old.slots[i].hash;

		while (index->slots[at & index->mask].stack)
			at++;
		index->slots[at & index->mask] = old.slots[i];
	}
	free(old.slots);
}

static u32 add_frame(struct stack_index *index, u32 parent, u32 frame, u32 hash)
{
	u32 at = next_candidate(index, hash, hash);

	for (; index->slots[at].stack; at = next_candidate(index, at + 1, hash)) {
		const struct profile_stack *stack =
			profile_stack(index->profile, index->slots[at].stack);

		if (stack->parent == parent && stack->frame == frame)
			return index->slots[at].stack;
	}
	index->count++;
	index->slots[at] =
		(struct stack_slot){ hash, profile_add_stack(index->profile, parent, frame) };
	return index->slots[at].stack;
}

static u32 add_some(struct stack_index *index, u32 stack, const u32 *frames, size_t count)
{
	u32 hashes[FRAMES_AT_ONCE];
	u64 hash = hash_word(index->seed, stack);

	if (index->count + count > index->mask - index->mask / 4)
		grow(index);
	for (size_t i = 0; i < count; i++) {
		hash = hash_word(hash, frames[i]);
		hashes[i] = hash >> 32;
		__builtin_prefetch(&index->slots[hashes[i] & index->mask]);
	}
	for (size_t i = 0; i < count; i++) {
		u32 likely = index->slots[next_candidate(index, hashes[i], hashes[i])].stack;

		if (!likely)
			break;
		__builtin_prefetch(profile_stack(index->profile, likely));
	}
	for (size_t i = 0; i < count; i++)
		stack = add_frame(index, stack, frames[i], hashes[i]);
	return stack;
}

u32 stack_index_add(struct stack_index *index, u32 parent, const u32 *frames, size_t count)
{
	for (size_t done = 0; done < count; done += FRAMES_AT_ONCE)
		parent = add_some(index, parent, frames + done, MIN(count - done, FRAMES_AT_ONCE));
	return parent;
}
