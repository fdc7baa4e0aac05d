/*
 * Takes the native walk across Java frames. It stops at the first of them, the JVM's own walk finds
 * them all, and it then goes on from each place where native code has called Java.
 */
#pragma once

#include "bpf/runtimes/hotspot/steps.h"
#include "bpf/runtimes/hotspot/threads.h"

/* Besides an enum walk_end: */
#define WALK_AT_JAVA WALK_ENDS

/* Once hotspot_begin() has succeeded. */
INLINE void walk_java(READER)
{
	find_java_thread(SAME_READER);
	TAKE_STEPS(java_step, MAX_JAVA_STEPS);
	WALK_OF(unwinder)->next_word = 0;
	unwinder->runtime.java_stage = JAVA_WALKED;
}

GLOBAL int walk_own_java(struct unwinder *unwinder)
{
	if (unwinder && !(refused_runtimes >> RUNTIME_HOTSPOT & 1))
		walk_java(unwinder, NULL, false);
	return 0;
}

INLINE bool seek_native_caller(struct unwinder *unwinder)
{
	struct hotspot_walk *walk = WALK_OF(unwinder);
	__u64 word = *java_word(unwinder, walk->next_word);

	if (walk->next_word >= walk->at.words ||
	    (WORD_KIND(word) == WORD_STACK_ANCHOR &&
	     WORD_VALUE(word) > unwinder->state.registers[GPR_SP]))
		return true;
	walk->next_word++;
	return false;
}
DEFINE_LOOP(seek_native_caller)

/* For a frame in generated code. Returns why the walk ends, or goes on, or WALK_NOT_ITS_CODE. */
GLOBAL int cross_java(struct unwinder *unwinder)
{
	if (!unwinder || always_copy || unwinder->only_frame || !hotspot_begin(unwinder) ||
	    !code_heap_of(unwinder, unwinder->state.pc))
		return WALK_NOT_ITS_CODE;
	if (unwinder->runtime.java_stage != JAVA_WALKED)
		return WALK_AT_JAVA;

	const struct hotspot_walk *walk = WALK_OF(unwinder);

	if (walk->at.is_in_leaf_stub && !unwinder->state.after_call) {
		struct unwind_rule *rule = &unwinder->runtime.trampoline;

		__builtin_memset(rule, 0, sizeof(*rule));
		rule->kind = RULE_OFFSET;
		rule->cfa_register = GPR_SP;
		rule->cfa_offset = sizeof(__u64);
		rule->place[SLOT_RETURN] = PLACE_AT_CFA;
		rule->offset[SLOT_RETURN] = -(__s16)sizeof(__u64);
		return unwind_step(unwinder, rule);
	}
	LOOP(seek_native_caller, RUNTIME_MAX_WORDS, unwinder);
	if (!walk->at.words)
		push_frame(&unwinder->stack, FRAME_ANONYMOUS | unwinder->state.pc);
	if (walk->next_word >= walk->at.words)
		return walk->at.end == WALK_TOO_DEEP ? WALK_TOO_DEEP : WALK_NO_RULE;
	return unwind_to_caller_at(unwinder, WORD_VALUE(*java_word(unwinder, walk->next_word)));
}
