/*
 * Finds the caller of a frame that may be half built, by the rules of arch.h. A guess stands only
 * if the next frames can be walked from it; otherwise the walk comes back here for the next.
 */
#pragma once

#include "bpf/runtimes/hotspot/arch.h"
#include "bpf/unwind/step.h"

enum java_phase {
	PHASE_INNERMOST,
	PHASE_CALLER,
	PHASE_GUESS,
	PHASE_CHUNK,
	PHASE_DONE,
};

#define GUESS_RULES (sizeof(guess_rules) / sizeof(guess_rules[0]))
#define TRIAL_FRAMES 3

/* What a method's arguments and locals, or a stub's saved registers, may take of the stack. */
#define MAX_TRANSITION_SIZE 4096

/* Below an interpreted frame's pointer. */
#define FRAME_SENDER_SP 8
#define FRAME_LAST_SP 16
#define FRAME_METHOD 24

/* Has the caller of the walk's frame guessed, which is in the last blob unless interpreted. */
INLINE void begin_guesses(struct hotspot_walk *walk, __u32 situation)
{
	walk->at.guess = (struct java_guess){
		.from = walk->at.frame,
		.blob = walk->blob,
		.situation = situation,
		.words = walk->at.words,
	};
	walk->at.phase = PHASE_GUESS;
}

/* A register of the frame that the native walk has come to, or 0. */
INLINE __u64 java_register(struct unwinder *unwinder, __u64 reg)
{
	const struct unwind_state *state = &unwinder->state;
	__u64 value = unwind_register(unwinder, reg);

	if (!(state->known >> reg % GPR_COUNT & 1))
		return 0;
	return state->in_memory >> reg % GPR_COUNT & 1 ? peek(unwinder, value) : value;
}

/* Where a source of a return address is on the stack, or 0. */
INLINE __u64 return_slot(const struct hotspot_walk *walk, __u32 source)
{
	const struct java_guess *guess = &walk->at.guess;
	/* Beyond that, the frame pointer is an outer frame's. */
	__u64 reach = guess->situation == IN_INTERPRETER ? walk->vm.layout.frame_bytecode + 8
							 : MAX_TRANSITION_SIZE;

	switch (source) {
	case AT_SP:
		return guess->from.sp;
	case AT_SP_RECORD:
		return guess->from.sp + 8;
	case AT_FP_RECORD:
		return guess->from.fp - guess->from.sp <= reach ? guess->from.fp + 8 : 0;
	default:
		return guess->blob.frame_size ? guess->from.sp + guess->blob.frame_size - 8 : 0;
	}
}

/* Sets the walk's frame by a rule, without checking it; false if the rule does not apply. */
GLOBAL int apply_guess(struct unwinder *unwinder, __u64 pc_source, __u64 sp_source, __u64 flags)
{
	if (!unwinder)
		return false;

	const struct java_guess *guess = &WALK_OF(unwinder)->at.guess;
	struct java_frame *frame = &WALK_OF(unwinder)->at.frame;
	__u64 slot = return_slot(WALK_OF(unwinder), pc_source);

	if (pc_source >= AT_SP && !slot)
		return false;
	slot += guess->slot * sizeof(__u64);
	frame->pc = unwind_strip(&unwinder->state, pc_source >= AT_SP
							   ? peek(unwinder, slot)
							   : java_register(unwinder, pc_source));
	if (!code_heap_of(unwinder, frame->pc))
		return false;
	if (sp_source == ABOVE_RETURN)
		frame->sp = slot + 8;
	else if (sp_source == ABOVE_FRAME)
		frame->sp = guess->from.sp + guess->blob.frame_size;
	else if (sp_source == IN_SENDER_SLOT)
		frame->sp = peek(unwinder, guess->from.fp - FRAME_SENDER_SP);
	else
		frame->sp = java_register(unwinder, sp_source);

	__u64 left = frame->sp - guess->from.sp;

	frame->fp = guess->from.fp;
	if (flags & GUESS_HAS_RECORD)
		frame->fp = peek(unwinder, slot - 8);
	else if (frame->fp - guess->from.sp < left)
		frame->fp = peek(unwinder, frame->fp);
	return left <= MAX_TRANSITION_SIZE + guess->blob.frame_size;
}

/* Whether the walk's frame may be the caller, as far as its return address tells. */
GLOBAL int is_plausible_caller(struct unwinder *unwinder, __u64 flags)
{
	if (!unwinder)
		return false;

	const struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 pc = walk->at.frame.pc;
	/* The interpreter does not call Java methods, but gives them a place to return to. */
	bool needs_no_call = is_in_interpreter(&walk->vm, pc) || pc == walk->vm.call_stub_return;

	if (flags & GUESS_UNCHECKED || (needs_no_call && !(flags & GUESS_CALLS_HERE)))
		return true;

	__u64 target = arch_call_target(unwinder, pc);

	if (flags & GUESS_CALLS_HERE)
		return is_in_blob(&walk->at.guess.blob, target);
	/* Nor does one precede the handler of a deoptimised frame, or a continuation's barrier. */
	return target || !walk->at.guess.slot;
}

/* One more guess; false if none is left. */
GLOBAL int guess_caller(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct hotspot_progress *at = &WALK_OF(unwinder)->at;
	struct java_guess *guess = &at->guess;
	__u64 number = guess->rule;

	at->words = guess->words;
	guess->trial = TRIAL_FRAMES;
	guess->reach = JAVA_CALL_REACH;
	OPAQUE(number);
	if (number >= GUESS_RULES) {
		/* Then it is the frame's own method that is about to call, or has been returned to.
		 */
		at->frame = guess->from;
		at->phase = PHASE_CALLER;
		return guess->rule++ == GUESS_RULES && guess->situation == IN_INTERPRETER;
	}

	const struct guess_rule *rule = &guess_rules[number];
	bool applies = rule->situations & guess->situation;

	if (applies && apply_guess(unwinder, rule->pc, rule->sp, rule->flags) &&
	    is_plausible_caller(unwinder, rule->flags))
		at->phase = PHASE_CALLER;
	if (!applies || guess->slot++ == rule->more_slots) {
		guess->rule++;
		guess->slot = 0;
	}
	return true;
}
