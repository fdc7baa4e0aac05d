/* Walks the frames of a thread of Ruby. It is stopped or interrupted, so they stand still. */
#pragma once

#include "bpf/runtimes/ruby/names.h"
#include "bpf/runtimes/ruby/threads.h"

#define RUBY_MAX_STEPS 16384

/* Takes a step, and returns the next stage. */
INLINE int ruby_take_step(struct unwinder *unwinder)
{
	switch (RUBY_OF(unwinder)->at.stage) {
	case RUBY_FIND_CONTEXT:
		return ruby_find_context(unwinder);
	case RUBY_OPEN_QUEUE:
		return ruby_open_queue(unwinder);
	case RUBY_NOTE_READY:
		return ruby_note_ready(unwinder);
	case RUBY_NOTE_HELD:
		return ruby_note_held(unwinder);
	case RUBY_READ_WAIT:
		return ruby_read_wait(unwinder);
	case RUBY_READ_FRAME:
		return ruby_read_frame(unwinder);
	case RUBY_LEAVE_BLOCK:
		return ruby_leave_block(unwinder);
	case RUBY_READ_METHOD:
		return ruby_read_method(unwinder);
	case RUBY_READ_CODE:
		return ruby_read_code(unwinder);
	case RUBY_READ_CLASS:
		return ruby_read_class(unwinder);
	case RUBY_READ_VARIABLE:
		return ruby_read_variable(unwinder);
	case RUBY_READ_NAMES:
		return ruby_read_names(unwinder);
	default:
		return ruby_name_thread(unwinder);
	}
}

INLINE bool ruby_step(struct unwinder *unwinder)
{
	__u32 stage = ruby_take_step(unwinder);

	RUBY_OF(unwinder)->at.stage = stage;
	return stage >= RUBY_DONE;
}
DEFINE_STEPS(ruby_step, ruby)

GLOBAL int ruby_begin(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct ruby_walk *walk = RUBY_OF(unwinder);
	__u64 series = unwinder->runtime.met[RUNTIME_RUBY].version;

	OPAQUE(series);
	if (series >= RUBY_SERIES)
		return false;
	walk->series = series;
	walk->program = program_id(unwinder);
	walk->at.stage = RUBY_FIND_CONTEXT;
	walk->at.tries = walk->is_after_c = walk->thread_name = walk->gvl_queue = 0;
	walk->at.window_starts[RUBY_FRAMES] = walk->at.window_starts[RUBY_VALUES] = 0;
	return !bpf_probe_read_kernel(&walk->layout, sizeof(walk->layout), &ruby_layouts[series]);
}

/* Frames that make no sense give one without a name, so that the stack does not count as named. */
GLOBAL int ruby_finish(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	const struct ruby_walk *walk = RUBY_OF(unwinder);
	struct stack_event *stack = &unwinder->stack;

	if (walk->at.stage == RUBY_FAILED) {
		stack->runtime.words = 0;
		push_word(stack, WORD(WORD_CODE, 0));
		return push_word(stack, WORD(WORD_ANCHOR, RUBY_UNREAD));
	}
	if (walk->at.stage != RUBY_DONE)
		stack->runtime.flags |= RUNTIME_TOO_DEEP;
	push_word(stack, WORD(WORD_ANCHOR, RUBY_AT_ENTRY));
	if (walk->thread_name)
		push_word(stack, WORD(WORD_THREAD_NAME, walk->thread_name));
	return 0;
}

INLINE void ruby_walk(READER)
{
	if (!ruby_begin(unwinder))
		return;
	TAKE_STEPS(ruby_step, RUBY_MAX_STEPS);
	ruby_finish(unwinder);
}
