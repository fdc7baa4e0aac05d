/*
 * Most stacks need only short rules, in files whose tables are ready. They are walked here, by a
 * loop that is small because a sample finds its code as cold as its data. Any other stack is left
 * untouched for the full walk.
 */
#pragma once

#include "bpf/unwind/rule_cache.h"
#include "bpf/unwind/vma_cache.h"

/* Where returns are hardened against speculation, one takes as long as a step. */
#define FRAMES_PER_CALL 4

#define CACHE_LINE_SIZE 64

struct walk {
	struct unwinder *unwinder;
	struct vma_cache *cache;
};

/* Brings the rule of a frame in the entered mapping into the cache. */
GLOBAL int fetch_rule(const struct file_state *file, __u64 frame)
{
	const struct unwind_rule *rule = file && file->ready ? rule_in_table(file, frame) : NULL;

	return rule ? cache_rule(frame, rule) : 0;
}

/* For a frame in the entered mapping; of the kind SHORT_NONE if it has none. */
INLINE __u64 short_rule_of(struct unwinder *unwinder, struct vma_cache *cache, __u64 frame)
{
	struct recent_rule *recent = &cache->rules[hash_more(0, frame) >> (64 - RECENT_RULE_BITS)];

	if (recent->frame == frame)
		return recent->rule;

	__u64 rule = cached_rule(frame);

	if (rule == SHORT_NONE && !(frame & FRAME_ANONYMOUS)) {
		fetch_rule(&entered_file(unwinder, cache)->state, frame);
		rule = cached_rule(frame);
	}
	/* An innermost frame is seldom met twice. */
	if (rule != SHORT_NONE && unwinder->stack.count)
		*recent = (struct recent_rule){ frame, rule };
	return rule;
}

/* Each step needs the one before, so their cache misses would add up. These loads overlap. */
INLINE void prefetch_recent_rules(const struct vma_cache *cache)
{
#pragma unroll
	for (__u64 i = 0; i < sizeof(cache->rules); i += CACHE_LINE_SIZE)
		(void)((const volatile __u8 *)cache->rules)[i];
}

/* Returns whether the walk ends. */
INLINE bool walk_frame_quickly(struct unwinder *unwinder, struct vma_cache *cache)
{
	struct quick_state *state = &unwinder->quick;
	const struct mapping *mapping = &unwinder->mapping;

	if (enter_mapping(unwinder, cache, state->address))
		return true;

	__u64 frame = mapping->first_frame + (state->address - mapping->start);
	__u64 rule = short_rule_of(unwinder, cache, frame);

	if ((rule & SHORT_KIND_MASK) == SHORT_NONE)
		return true;
	*stack_pointer_of(&unwinder->runtime, unwinder->stack.count) = state->sp;
	if (!push_frame(&unwinder->stack, frame))
		return true;
	if (rule != SHORT_OUTERMOST)
		return !quick_step(unwinder, state, rule);
	unwinder->stack.end = WALK_WHOLE;
	return true;
}

static long quick_walk_loop(__u32 index __attribute__((unused)), struct walk *walk)
{
#pragma nounroll
	for (int i = 0; i < FRAMES_PER_CALL; i++)
		if (walk_frame_quickly(walk->unwinder, walk->cache))
			return 1;
	return 0;
}

/* Fills in the whole stack, or leaves it empty and returns false. */
INLINE bool walk_quickly(struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;

	if (unwinder->only_frame || always_copy)
		return false;
	prefetch_recent_rules(walk->cache);
	unwinder->quick = quick_state_of(&unwinder->state);
	bpf_loop(WALK_MAX_FRAMES / FRAMES_PER_CALL, quick_walk_loop, walk, 0);
	if (unwinder->stack.end != WALK_WHOLE) {
		begin_stack(&unwinder->stack, false);
		return false;
	}
	unwinder->state.registers[GPR_SP] = unwinder->quick.sp;
	return true;
}
