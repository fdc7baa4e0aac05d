/* Names the JavaScript frames that the native walk has found; see shared/v8_step.h. */
#pragma once

#include "bpf/runtimes/v8/inlining.h"
#include "bpf/runtimes/v8/scan.h"

/* Enough to scan a whole copy, and to spell the names of a full stack. */
#define V8_MAX_STEPS (32 * WALK_MAX_FRAMES)

GLOBAL int v8_next_frame(struct unwinder *unwinder)
{
	if (!unwinder || !has_room_for_code(&unwinder->stack))
		return 1;

	struct v8_walk *walk = &unwinder->runtime.v8;
	__u64 number = walk->at.frame;

	OPAQUE(number);
	if (number >= WALK_MAX_FRAMES || number >= unwinder->stack.count) {
		walk->at.phase = V8_SCAN;
		return 0;
	}
	walk->at.frame++;
	if (unwinder->stack.frames[number] == FRAME_SCRIPT) {
		walk->at.place = *script_place_of(&unwinder->stack, number);
		walk->at.anchor = WORD(WORD_ANCHOR, number);
		walk->at.phase = V8_LOOK_UP;
	}
	return 0;
}

INLINE long v8_step(struct unwinder *unwinder)
{
	switch (unwinder->runtime.v8.at.phase) {
	case V8_NEXT_FRAME:
		return v8_next_frame(unwinder);
	case V8_LOOK_UP:
		return v8_look_up(unwinder);
	case V8_DESCRIBE:
		return v8_describe(unwinder);
	case V8_SPELL:
		return v8_spell(unwinder);
	case V8_BEGIN_CODE:
		return v8_begin_code(unwinder);
	case V8_SEEK_CODE:
		return v8_seek_code(unwinder);
	case V8_OPEN_CODE:
		return v8_open_code(unwinder);
	case V8_COPY_POSITIONS:
		return v8_copy_positions(unwinder);
	case V8_NEXT_INLINING:
		return v8_next_inlining(unwinder);
	default:
		return v8_scan(unwinder);
	}
}
DEFINE_STEPS(v8_step, v8)

GLOBAL int v8_begin(struct unwinder *unwinder)
{
	/* The JVM's walk has then taken the memory in which the functions were noted. */
	if (!unwinder || unwinder->runtime.java_stage != JAVA_UNASKED)
		return false;

	struct v8_walk *walk = &unwinder->runtime.v8;
	struct task_struct *task = task_of(unwinder);

	__builtin_memset(&walk->at, 0, sizeof(walk->at));
	for (int i = 0; i < V8_RECENT_PLACES; i++)
		walk->recent[i].place = 0;
	/* Each worker has a heap of its own, which may lie where that of a former one did. */
	walk->thread =
		hash_more(name_cache_seed(unwinder) + (__u64)task, BPF_CORE_READ(task, start_time));
	return true;
}

INLINE void v8_walk(READER)
{
	if (!v8_begin(unwinder))
		return;
	v8_begin_scan(unwinder);
	TAKE_STEPS(v8_step, V8_MAX_STEPS);
}
