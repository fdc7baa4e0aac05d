/* Adds to a stack the frames and the name that a JVM has for its thread. */
#pragma once

#include "bpf/runtimes/hotspot/crossing.h"

/* A word never moves to a later place, so none is overwritten before its turn. */
static long keep_java_word_loop(__u32 index, struct unwinder **unwinder)
{
	__u64 word = *java_word(*unwinder, index);

	if (WORD_KIND(word) == WORD_STACK_ANCHOR)
		push_anchor(*unwinder, WORD_VALUE(word));
	else
		push_word_inline(&(*unwinder)->stack, word);
	return 0;
}

/*
 * Compiled Java code leaves the frame pointer alone unless the JVM is told to keep it. The chain
 * then leads past compiled frames and on to the thread's start, as if nothing were missing.
 */
GLOBAL int judge_unwalked_jvm(struct unwinder *unwinder)
{
	if (!unwinder || !unwinder->runtime.saw_jit)
		return 0;

	const struct known_jvm *known = find_jvm(unwinder);
	__u8 *flags = &unwinder->stack.runtime.flags;

	*flags |= known && known->vm.layout.traits & HOTSPOT_KEEPS_FRAME_POINTERS
			  ? RUNTIME_KEEPS_FRAME_POINTERS
			  : RUNTIME_SKIPS_FRAMES;
	if (known && known->status == HOTSPOT_UNKNOWN)
		*flags |= RUNTIME_UNKNOWN_VM;
	return 0;
}

INLINE void hotspot_walk(READER)
{
	const struct hotspot_walk *walk = WALK_OF(unwinder);
	struct unwinder *context = unwinder;

	if (!hotspot_begin(unwinder)) {
		judge_unwalked_jvm(unwinder);
		return;
	}
	if (unwinder->runtime.java_stage != JAVA_WALKED)
		walk_java(SAME_READER);
	bpf_loop(walk->at.words % RUNTIME_MAX_WORDS, keep_java_word_loop, &context, 0);
	unwinder->runtime.saw_jit |= walk->at.words > 0;
	if (!walk->at.words && unwinder->stack.end == WALK_NEEDS_TABLE)
		judge_unwalked_jvm(unwinder);
	if (!walk->at.words && unwinder->runtime.met[RUNTIME_PYTHON].id)
		return;

	__u64 name = java_thread_name(SAME_READER);

	if (name)
		push_word(&unwinder->stack, WORD(WORD_THREAD_NAME, name));
}
