/*
 * A step by a short rule that follows only the stack pointer and the frame pointer, since no short
 * rule needs another register. While it goes on, it agrees with short_step().
 */
#pragma once

#include "bpf/shared/short_rule.h"

/* For the state of an innermost frame. */
UNWIND_INLINE struct quick_state quick_state_of(const struct unwind_state *state)
{
	return (struct quick_state){ unwind_address(state), state->pc, state->registers[GPR_SP],
				     state->registers[GPR_FP], 0 };
}

/* Turns the state into the caller's, by a rule from either pointer; false if it cannot. */
UNWIND_INLINE bool quick_step(struct unwinder *unwinder, struct quick_state *state, __u64 rule)
{
	__u64 base = state->sp, pc;

	if ((rule & SHORT_KIND_MASK) == SHORT_FROM_FP) {
		if (state->fp_at && !unwind_read(unwinder, state->fp_at, &state->fp))
			return false;
		state->fp_at = 0;
		base = state->fp;
	}

	__u64 cfa = short_cfa(rule, base), return_at = short_return_at(rule, cfa);
	__s64 distance = short_distance(rule, SLOT_FP);

	if (!unwind_read(unwinder, return_at, &pc))
		return false;
	pc = unwind_strip(&unwinder->state, pc);
	if (!pc || (pc == state->pc && cfa == state->sp))
		return false;
	state->fp_at ^= (state->fp_at ^ (return_at + distance)) & ones_unless_zero(distance);
	state->address = pc - 1;
	state->pc = pc;
	state->sp = cfa;
	return true;
}
