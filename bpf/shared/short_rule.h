/*
 * Nearly every rule fits in one word, and takes a step with no call and hardly a branch. The result
 * is that of unwind_step(), whose includer's definitions this file uses too.
 */
#pragma once

#include "bpf/shared/unwind_step.h"

/*
 * From the lowest bit: the kind; the cfa, in words above its register; the return address, in
 * words below the cfa; and for each slot from SLOT_FP on, its signed distance in words from the
 * return address, or 0 if the register is as it was.
 */
enum short_kind {
	SHORT_NONE,
	SHORT_OUTERMOST,
	SHORT_FROM_SP,
	SHORT_FROM_FP,
};

#define SHORT_KIND_MASK 3
#define SHORT_CFA_SHIFT 2
#define SHORT_RETURN_SHIFT 18
#define SHORT_WORDS_MASK 0xffff
#define SHORT_SLOT_BITS 5
#define SHORT_SLOT_SHIFT(slot) (34 + ((slot)-SLOT_FP) * SHORT_SLOT_BITS)

/* The rule in one word, or SHORT_NONE if it does not fit. */
UNWIND_INLINE __u64 shorten_rule(const struct unwind_rule *rule)
{
	if (!rule || rule->kind != RULE_OFFSET)
		return rule && rule->kind == RULE_OUTERMOST ? SHORT_OUTERMOST : SHORT_NONE;

	__u64 cfa = (__s64)rule->cfa_offset, below = -(__s64)rule->offset[SLOT_RETURN];
	__u64 word = rule->cfa_register == GPR_SP ? SHORT_FROM_SP : SHORT_FROM_FP;

	if ((rule->cfa_register != GPR_SP && rule->cfa_register != GPR_FP) ||
	    rule->place[SLOT_RETURN] != PLACE_AT_CFA || rule->place[SLOT_SP] != PLACE_SAME ||
	    (cfa | below) & ~(SHORT_WORDS_MASK * 8ULL))
		return SHORT_NONE;
	word |= cfa / 8 << SHORT_CFA_SHIFT | below / 8 << SHORT_RETURN_SHIFT;
	for (int slot = SLOT_FP; slot < SLOT_COUNT; slot++) {
		const __u64 mask = (1 << SHORT_SLOT_BITS) - 1;
		__u64 distance = rule->offset[slot] + below;

		if (rule->place[slot] == PLACE_SAME)
			continue;
		if (rule->place[slot] != PLACE_AT_CFA || !distance ||
		    (distance + (mask + 1) / 2 * 8) & ~(mask * 8))
			return SHORT_NONE;
		word |= (distance / 8 & mask) << SHORT_SLOT_SHIFT(slot);
	}
	return word;
}

UNWIND_INLINE __u64 short_cfa(__u64 rule, __u64 base)
{
	return base + (rule >> SHORT_CFA_SHIFT & SHORT_WORDS_MASK) * 8;
}

UNWIND_INLINE __u64 short_return_at(__u64 rule, __u64 cfa)
{
	return cfa - (rule >> SHORT_RETURN_SHIFT & SHORT_WORDS_MASK) * 8;
}

/* In bytes. */
UNWIND_INLINE __s64 short_distance(__u64 rule, int slot)
{
	__s64 top = rule << (64 - SHORT_SLOT_BITS - SHORT_SLOT_SHIFT(slot));

	return (top >> (64 - SHORT_SLOT_BITS)) * 8;
}

/* Without a branch, which would be mispredicted. */
UNWIND_INLINE __u64 ones_unless_zero(__s64 distance)
{
	__s64 negative = -(__u64)(__u8)distance;

	__asm__("" : "+r"(negative)); /* or the compiler makes a branch of it again */
	return negative >> 63;
}

/* Whether a short rule can take the next step from this state. */
UNWIND_INLINE bool short_rule_serves(const struct unwind_state *state, __u64 rule)
{
	return (rule & SHORT_KIND_MASK) != SHORT_NONE &&
	       (ARCH_RECORD_ENDS_FRAME || !state->chained);
}

/* Turns the state into the caller's; returns an enum walk_end. */
UNWIND_INLINE int short_step(struct unwinder *unwinder, __u64 rule)
{
	struct unwind_state *state = &unwinder->state;
	__u64 base = state->registers[GPR_SP], pc;

	if (rule == SHORT_OUTERMOST)
		return WALK_WHOLE;
	if ((rule & SHORT_KIND_MASK) == SHORT_FROM_FP) {
		int end = unwind_load_inline(unwinder, GPR_FP);

		if (end)
			return end;
		base = state->registers[GPR_FP];
	}

	__u64 cfa = short_cfa(rule, base), return_at = short_return_at(rule, cfa);
	__u32 kept = 0, saved = 0;

	if (!unwind_read(unwinder, return_at, &pc))
		return WALK_UNREADABLE_STACK;
	pc = unwind_strip(state, pc);
	if (!pc)
		return unwind_end_at_zero(state, cfa);
	if (pc == state->pc && cfa == state->registers[GPR_SP])
		return WALK_BAD_ADDRESS;

#pragma GCC unroll 8
	for (int slot = SLOT_FP; slot < SLOT_COUNT; slot++) {
		__u64 *value = &state->registers[ARCH_SLOT_REGISTER(slot)];
		__s64 distance = short_distance(rule, slot);
		__u64 is_saved = ones_unless_zero(distance);

		*value ^= (*value ^ (return_at + distance)) & is_saved;
		saved |= is_saved & 1U << ARCH_SLOT_REGISTER(slot);
		kept |= 1U << ARCH_SLOT_REGISTER(slot);
	}
	state->registers[GPR_SP] = cfa;
	state->known = (state->known & kept) | saved | 1U << GPR_SP;
	state->in_memory = (state->in_memory & kept) | saved;
	state->pc = pc;
	state->after_call = 1;
	state->chained = 0;
	return WALK_GOES_ON;
}
