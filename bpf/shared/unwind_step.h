/*
 * One step of a stack walk. BPF runs it on live memory and the daemon on a copy, so whoever
 * includes this file first defines:
 *
 *   UNWIND_FUNCTION      what stands before a function that the verifier is to check only once
 *   struct unwinder      with a member `struct unwind_state state`
 *   bool unwind_read(struct unwinder *, __u64 address, __u64 *word)
 *   const union unwind_cell *unwind_cell(const void *arena, __u32 number), which may give NULL
 */
#pragma once

#include "bpf/shared/moved_text.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* A frame pointer further than this above the stack pointer is taken for something else. */
#define MAX_CHAINED_FRAME (1 << 24)

UNWIND_INLINE __u32 table_word(const void *arena, __u32 first_cell, __u32 number)
{
	const union unwind_cell *cell = unwind_cell(arena, first_cell + number / CELL_WORDS);

	return cell ? cell->words[number % CELL_WORDS] : 0;
}

UNWIND_INLINE __u64 offset_of_moved_text(const void *arena, const struct unwind_table *table,
					 __u64 distance)
{
	const union unwind_cell *cell = table->pages ? unwind_cell(arena, table->rows - 1) : NULL;
	__u64 offset = ~0ULL;

	for (int i = 0; cell && i < CELL_WORDS && cell->words[i] <= distance; i += 2)
		offset = distance - cell->words[i] + cell->words[i + 1];
	return offset;
}

/* The rule for the code at a frame's offset, or NULL. */
UNWIND_INLINE const struct unwind_rule *
unwind_find_rule(const void *arena, const struct unwind_table *table, __u64 offset)
{
	if (IS_MOVED_TEXT(offset))
		offset = offset_of_moved_text(arena, table, offset - MOVED_TEXT);
	__asm__("" : "+r"(offset));

	__u64 page = (offset >> TABLE_PAGE_BITS) - table->first_page;

	if (page >= table->pages)
		return NULL;

	/* The row before the page holds until the page's first row. */
	__u32 row = table_word(arena, table->index, page) - 1;
	__u32 count = table_word(arena, table->index, page + 1) - row;
	__u64 limit = ((offset & ((1 << TABLE_PAGE_BITS) - 1)) + 1) << ROW_RULE_BITS;

	/* Without a branch on the comparison: one path for the verifier, and none to mispredict. */
	for (int i = 0; i <= TABLE_PAGE_BITS && count > 1; i++) {
		__u32 half = count / 2;
		__u64 difference = table_word(arena, table->rows, row + half) - limit;

		__asm__("" : "+r"(difference));
		row += half * (__u32)(difference >> 63);
		count -= half;
	}

	__u32 rule = table_word(arena, table->rows, row) & ((1 << ROW_RULE_BITS) - 1);
	const union unwind_cell *cell = unwind_cell(arena, table->rules + rule);

	return cell ? &cell->rule : NULL;
}

/*
 * Whether the state's pc was put on the stack by whoever made a fiber, and is no caller's frame:
 * then why the walk ends, and otherwise 0.
 */
UNWIND_INLINE int unwind_planted(const struct unwind_state *state, const struct unwind_rule *rule)
{
	if (!rule || !state->after_call)
		return 0;
	if (rule->kind == RULE_PADDING && state->pc % FUNCTION_ALIGNMENT == 0)
		return WALK_NO_KNOWN_START;
	return rule->kind == RULE_FIBER_START ? WALK_WHOLE : 0;
}

/* Many fibers begin with a return address of zero, in a frame that is aligned as for a call. */
UNWIND_INLINE int unwind_end_at_zero(struct unwind_state *state, __u64 cfa)
{
	state->registers[GPR_SP] = cfa;
	return cfa % CALL_ALIGNMENT ? WALK_BAD_ADDRESS : WALK_NO_KNOWN_START;
}

/*
 * The last word on a walk that has ended as fibers begin. A thread's own stacks begin otherwise, so
 * there a wrong rule has picked up a stray value.
 */
UNWIND_INLINE int unwind_judge_start(const struct unwind_state *state)
{
	const struct thread_stacks *stacks = &state->stacks;
	__u64 sp = state->registers[GPR_SP];

	/* musl's entry point for arm64 jumps to C, with zero in the link register. */
	if (sp == stacks->first_sp)
		return WALK_WHOLE;
	return sp - stacks->own.start < stacks->own.size ||
			       sp - stacks->for_signals.start < stacks->for_signals.size
		       ? WALK_NO_KNOWN_START
		       : WALK_WHOLE;
}

/* Makes registers[reg] the register's value; 0 or the reason why it cannot. */
UNWIND_INLINE int unwind_load_inline(struct unwinder *unwinder, __u64 reg)
{
	struct unwind_state *state = &unwinder->state;
	__u32 bit = 1U << reg;
	__u64 value;

	if (!(state->known & bit))
		return WALK_LOST_REGISTER;
	if (!(state->in_memory & bit))
		return 0;
	state->in_memory &= ~bit;
	if (!unwind_read(unwinder, state->registers[reg], &value)) {
		state->known &= ~bit;
		return WALK_UNREADABLE_STACK;
	}
	state->registers[reg] = value;
	return 0;
}

UNWIND_FUNCTION int unwind_load(struct unwinder *unwinder, __u64 reg)
{
	if (!unwinder || reg >= GPR_COUNT)
		return WALK_LOST_REGISTER;
	return unwind_load_inline(unwinder, reg);
}

UNWIND_INLINE __u64 unwind_register(const struct unwinder *unwinder, __u64 reg)
{
	__asm__("" : "+r"(reg)); /* or the compiler drops the mask, which the verifier needs */
	return unwinder->state.registers[reg & (GPR_COUNT - 1)];
}

/* A return address as it was before it was signed, if it was. */
UNWIND_INLINE __u64 unwind_strip(const struct unwind_state *state __attribute__((unused)), __u64 pc)
{
#ifdef ARCH_SIGNS_RETURNS
	pc &= ~state->signature_bits;
#endif
	return pc;
}

UNWIND_INLINE int unwind_signal_frame(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;
	__u64 context = state->registers[GPR_SP], pc;

	if (!unwind_read(unwinder, context + ARCH_SIGNAL_PC, &pc))
		return WALK_UNREADABLE_STACK;
	for (int reg = 0; reg < GPR_COUNT; reg++)
		state->registers[reg] = context + ARCH_SIGNAL_REGISTER(reg);
	state->known = state->in_memory = GPR_ALL;
	state->pc = pc;
	state->after_call = state->chained = 0;
	return unwind_load(unwinder, GPR_SP);
}

UNWIND_INLINE int unwind_frame_pointer(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;

	if (unwind_load(unwinder, GPR_FP))
		return WALK_NO_RULE;

	__u64 frame = state->registers[GPR_FP], pc;

	/* Zero ends a chain, but in code that keeps none it is just a number. */
	if (!frame && state->chained)
		return WALK_NO_KNOWN_START;
	if (frame - state->registers[GPR_SP] > MAX_CHAINED_FRAME || frame % 8 ||
	    !unwind_read(unwinder, frame + 8, &pc))
		return WALK_NO_RULE;
	state->pc = unwind_strip(state, pc);
	state->registers[GPR_SP] = frame + 16;
	state->known = 1U << GPR_SP | 1U << GPR_FP;
	state->in_memory = 1U << GPR_FP;
	state->after_call = state->chained = 1;
	return WALK_GOES_ON;
}

/* Passes over frames that a runtime has walked, to the caller whose stack pointer it has found. */
UNWIND_INLINE int unwind_to_caller_at(struct unwinder *unwinder, __u64 sp)
{
	struct unwind_state *state = &unwinder->state;

	state->registers[GPR_SP] = state->registers[GPR_FP] = sp - 16;
	state->known = 1U << GPR_SP | 1U << GPR_FP;
	state->in_memory = 0;
	return unwind_frame_pointer(unwinder);
}

/*
 * Where a record need not end its frame, a step by frame pointer gives only the lowest value that
 * the caller's stack pointer can have. The caller's own record, if it has one, tells the true one.
 */
UNWIND_INLINE void unwind_mend_sp(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	struct unwind_state *state = &unwinder->state;
	__u8 place = rule->place[SLOT_FP];

	if (rule->kind != RULE_OFFSET || rule->cfa_register != GPR_SP ||
	    (place != PLACE_AT_CFA && place != PLACE_AT_REG + GPR_SP) ||
	    rule->place[SLOT_RETURN] != place ||
	    rule->offset[SLOT_RETURN] != rule->offset[SLOT_FP] + 8 || unwind_load(unwinder, GPR_FP))
		return;

	__u64 sp = state->registers[GPR_FP] - rule->offset[SLOT_FP] -
		   (place == PLACE_AT_CFA ? rule->cfa_offset : 0);

	if (sp - state->registers[GPR_SP] <= MAX_CHAINED_FRAME)
		state->registers[GPR_SP] = sp;
}

/* A rule's restored registers, gathered before any is changed, since one may depend on another. */
struct unwind_restored {
	__u64 cfa;
	__u64 values[SLOT_COUNT];
	__u32 changed, known, in_memory; /* a bit for each slot */
};

/* A register that the place names has been loaded, if it can be. */
UNWIND_FUNCTION int unwind_restore(struct unwinder *unwinder, struct unwind_restored *restored,
				   __u64 slot, __u64 place, __s64 offset)
{
	if (!unwinder || !restored || slot >= SLOT_COUNT)
		return 0;

	__u64 base = restored->cfa;

	restored->changed |= 1U << slot;
	if (place == PLACE_LOST)
		return 0;
	if (place >= PLACE_AT_REG) {
		if (!(unwinder->state.known >> place % GPR_COUNT & 1) ||
		    place % PLACE_AT_REG >= GPR_COUNT)
			return 0;
		base = unwind_register(unwinder, place);
	}
	restored->values[slot] = base + offset;
	restored->known |= 1U << slot;
	if (place != PLACE_IS_CFA && place < PLACE_IS_REG)
		restored->in_memory |= 1U << slot;
	return 0;
}

UNWIND_FUNCTION int unwind_commit(struct unwinder *unwinder, const struct unwind_restored *restored)
{
	if (!unwinder || !restored)
		return 0;

	struct unwind_state *state = &unwinder->state;
	__u32 known = 0, in_memory = 0;

	/* A call keeps no register but those with a slot. */
	for (int slot = SLOT_SP; slot < SLOT_COUNT; slot++) {
		__u32 reg = ARCH_SLOT_REGISTER(slot);

		if (restored->changed >> slot & 1) {
			state->registers[reg] = restored->values[slot];
			known |= (restored->known >> slot & 1) << reg;
			in_memory |= (restored->in_memory >> slot & 1) << reg;
		} else {
			known |= state->known & 1U << reg;
			in_memory |= state->in_memory & 1U << reg;
		}
	}
	state->known = known;
	state->in_memory = in_memory;
	return 0;
}

UNWIND_FUNCTION int unwind_go_cfa(struct unwinder *unwinder, const struct unwind_rule *rule,
				  struct unwind_restored *restored)
{
	if (!unwinder || !rule || !restored)
		return WALK_NO_RULE;

	__u64 base = unwind_register(unwinder, rule->cfa_register), *word = &restored->cfa;

	if (rule->kind == RULE_GO_SYSTEMSTACK) {
		if (!unwind_read(unwinder, base + GO_G_M, word) ||
		    !unwind_read(unwinder, *word + rule->cfa_offset, word) ||
		    !unwind_read(unwinder, *word + GO_G_SCHED_SP, word))
			return WALK_UNREADABLE_STACK;
	} else {
		/* Not g.sched, which a callback into Go overwrites. */
		__u64 depth;

		if (!unwind_read(unwinder, base + rule->cfa_offset, &depth) ||
		    !unwind_read(unwinder, base + rule->cfa_offset + 8, word) ||
		    !unwind_read(unwinder, *word + GO_G_STACK_HI, word))
			return WALK_UNREADABLE_STACK;
		*word -= depth;
	}
	*word += 8;
	return 0;
}

UNWIND_INLINE int unwind_cfa(struct unwinder *unwinder, const struct unwind_rule *rule,
			     struct unwind_restored *restored)
{
	int end = unwind_load(unwinder, rule->cfa_register);
	__u64 *cfa = &restored->cfa;

	if (end)
		return end;
	if (rule->kind != RULE_OFFSET && rule->kind != RULE_INDIRECT)
		return unwind_go_cfa(unwinder, rule, restored);
	*cfa = unwind_register(unwinder, rule->cfa_register) + rule->cfa_offset;
	if (rule->kind == RULE_OFFSET)
		return 0;
	if (rule->cfa_index) {
		end = unwind_load(unwinder, rule->cfa_index - 1);
		if (end)
			return end;
		*cfa += unwind_register(unwinder, rule->cfa_index - 1) * 8;
	}
	if (!unwind_read(unwinder, *cfa, cfa))
		return WALK_UNREADABLE_STACK;
	*cfa += (__s64)rule->cfa_addend * 8;
	return 0;
}

/* Turns the state into the caller's by a rule, which may be NULL; returns an enum walk_end. */
UNWIND_FUNCTION int unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	if (!unwinder)
		return WALK_NO_RULE;
	if (!rule || rule->kind == RULE_NONE || rule->kind == RULE_PADDING ||
	    rule->kind == RULE_FIBER_START || rule->kind == RULE_RUNTIME)
		return unwind_frame_pointer(unwinder);
	if (rule->kind == RULE_OUTERMOST)
		return WALK_WHOLE;
	if (rule->kind == RULE_SIGNAL)
		return unwind_signal_frame(unwinder);
	if (rule->kind == RULE_UNSUPPORTED)
		return WALK_UNSUPPORTED_RULE;
	if (!ARCH_RECORD_ENDS_FRAME && unwinder->state.chained)
		unwind_mend_sp(unwinder, rule);

	struct unwind_state *state = &unwinder->state;
	struct unwind_restored restored = {};
	int end = unwind_cfa(unwinder, rule, &restored);

	if (end)
		return end;
	for (int slot = 0; slot < SLOT_COUNT; slot++) {
		__u8 place = rule->place[slot];

		if (place >= PLACE_AT_REG)
			unwind_load(unwinder, place % PLACE_AT_REG);
		if (place != PLACE_SAME)
			unwind_restore(unwinder, &restored, slot, place, rule->offset[slot]);
	}

	__u64 pc = restored.values[SLOT_RETURN], old_sp = state->registers[GPR_SP];

	if (!(restored.known & 1U << SLOT_RETURN))
		return WALK_LOST_REGISTER;
	if ((restored.in_memory & 1U << SLOT_RETURN) && !unwind_read(unwinder, pc, &pc))
		return WALK_UNREADABLE_STACK;
	pc = unwind_strip(state, pc);
	if (!pc)
		return unwind_end_at_zero(state, restored.cfa);
	if (pc == state->pc && restored.cfa == old_sp)
		return WALK_BAD_ADDRESS;

	state->registers[GPR_SP] = restored.cfa;
	unwind_commit(unwinder, &restored);
	state->pc = pc;
	state->after_call = 1;
	state->chained = 0;
	return unwind_load(unwinder, GPR_SP);
}
