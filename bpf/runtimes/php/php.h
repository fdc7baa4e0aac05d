/* Walks the frames of the thread that runs PHP. It is stopped or interrupted, so they stand still.
 */
#pragma once

#include "bpf/runtimes/php/innermost.h"

/* Placeholders and the lists of generators take steps without adding a frame. */
#define PHP_MAX_STEPS (4 * RUNTIME_MAX_WORDS)

/* Adds a frame, and ends its run with an enum php_run unless that is 0; true if the walk ends. */
GLOBAL int php_push(struct unwinder *unwinder, __u64 word, __u64 run)
{
	if (!unwinder || will_replay(unwinder))
		return true;

	struct php_progress *at = &PHP_WALK(unwinder)->at;
	struct stack_event *stack = &unwinder->stack;

	if (!has_room_for_code(stack)) {
		stack->runtime.flags |= RUNTIME_TOO_DEEP;
		return true;
	}
	if (run != PHP_RUN_FIBER)
		push_word(stack, word);
	if (run)
		push_word(stack, WORD(WORD_ANCHOR, run));
	at->is_in_run = !run;
	return false;
}

/* Adds the frame of the walk's call; true if the walk ends. */
GLOBAL int php_add_call(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	const struct php_call *call = &PHP_WALK(unwinder)->call;
	const struct php_callee *function = &PHP_WALK(unwinder)->function;
	__u64 word = call->info & PHP_CALL_TOP
			     ? 0
			     : php_cached(unwinder, php_call_identity(PHP_WALK(unwinder)));

	if (word)
		return php_push(unwinder, word, 0);
	/* At the bottom of a fiber is a function without a name. */
	if (php_read_function(unwinder, call->function) == PHP_INTERNAL_FUNCTION && !function->name)
		return unwinder->stack.runtime.words && php_push(unwinder, 0, PHP_RUN_FIBER);
	word = php_word(unwinder);
	return php_push(unwinder, word,
			!(call->info & PHP_CALL_TOP)		  ? 0
			: function->type == PHP_INTERNAL_FUNCTION ? PHP_RUN_CALLED
								  : PHP_RUN_EVALUATED);
}

/*
 * `yield from` runs the innermost generator directly. One placeholder stands for the others, in the
 * outermost of them, and each links to the next one inwards.
 */
GLOBAL int php_list_delegator(struct unwinder *unwinder)
{
	if (!unwinder)
		return true;

	const struct php_layout *layout = PHP_LAYOUT(unwinder);
	struct php_walk *walk = PHP_WALK(unwinder);
	__u64 count = walk->at.delegators;

	if (!fetch(unwinder, walk->at.generator, layout->generator_placeholder))
		return true;
	walk->at.generator = member(unwinder, layout->generator_parent);
	if (!walk->at.generator)
		return false;
	if (count >= PHP_MAX_DELEGATORS) {
		unwinder->stack.runtime.flags |= RUNTIME_TOO_DEEP;
		return true;
	}
	OPAQUE(count);
	walk->delegators[count % PHP_MAX_DELEGATORS] = member(unwinder, layout->generator_frame);
	walk->at.delegators = count + 1;
	return false;
}

INLINE bool php_fetch_call(struct unwinder *unwinder, __u64 frame)
{
	struct php_call *call = &PHP_WALK(unwinder)->call;

	if (!fetch(unwinder, frame, PHP_FRAME_PREVIOUS + sizeof(__u64)))
		return false;
	call->function = member(unwinder, PHP_FRAME_FUNCTION);
	call->op = member(unwinder, PHP_FRAME_OP);
	call->info = (__u32)member(unwinder, PHP_FRAME_CALL_INFO);
	return true;
}

/* Fills in the walk's `call` with the next one, which may have no function; false if it cannot. */
GLOBAL int php_next_call(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	struct php_walk *walk = PHP_WALK(unwinder);
	struct php_progress *at = &walk->at;
	struct php_call *call = &walk->call;
	__u64 frame = at->frame;

	if (at->frameless) {
		*call = (struct php_call){ .function = at->frameless };
		at->frameless = 0;
		return true;
	}
	if (at->delegators) {
		__u64 number = --at->delegators;

		OPAQUE(number);
		if (!php_fetch_call(unwinder, walk->delegators[number % PHP_MAX_DELEGATORS]))
			return false;
		/* It waits, so nothing evaluates it. It may be a closure, so it is not cached.
		 */
		call->info = PHP_CALL_CLOSURE;
		return true;
	}
	if (!php_fetch_call(unwinder, frame))
		return false;
	at->frame = member(unwinder, PHP_FRAME_PREVIOUS);
	if (at->is_innermost)
		call->op = at->op;
	at->is_innermost = false;
	if (call->function)
		return at->frame || !(call->info & PHP_CALL_GENERATOR);
	if ((call->info & PHP_TYPE_MASK) != PHP_IS_OBJECT)
		return true;
	at->generator = member(unwinder, PHP_FRAME_THIS);
	return frame - at->generator == PHP_LAYOUT(unwinder)->generator_placeholder;
}

INLINE bool php_step(struct unwinder *unwinder)
{
	struct php_walk *walk = PHP_WALK(unwinder);

	if (walk->at.generator)
		return php_list_delegator(unwinder);
	walk->at.is_complete = !walk->at.frame && !walk->at.delegators;
	return walk->at.is_complete || !php_next_call(unwinder) ||
	       (walk->call.function && php_add_call(unwinder));
}
DEFINE_STEPS(php_step, php)

GLOBAL int php_begin(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	struct php_walk *walk = PHP_WALK(unwinder);
	struct task_struct *task = task_of(unwinder);
	__u64 sp = unwinder->saved.sp;

	walk->at = (struct php_progress){ .is_innermost = true };
	walk->stack_start = walk->passing_texts = 0;
	if (BPF_CORE_READ(task, signal, live.counter) > 1) {
		walk->stack_start = sp;
		walk->stack_size =
			find_mapped(&unwinder->search, sp) ? unwinder->search.last - sp : 0;
	}
	return 0;
}

/* Whether the register can tell the innermost frame's instruction. */
GLOBAL int php_begin_op_search(struct unwinder *unwinder)
{
	if (!unwinder || PHP_WALK(unwinder)->function.type != PHP_USER_FUNCTION ||
	    php_may_run_compiled_script(unwinder))
		return false;
	PHP_WALK(unwinder)->at.native_frame = 0;
	PHP_WALK(unwinder)->at.op = php_op_register(unwinder);
	return true;
}

/* Callers that cannot be read become one frame without a name, so that the stack shows its flaw. */
GLOBAL int php_finish(struct unwinder *unwinder)
{
	if (!unwinder)
		return 0;

	const struct php_progress *at = &PHP_WALK(unwinder)->at;
	struct stack_event *stack = &unwinder->stack;

	if (!(stack->runtime.flags & RUNTIME_TOO_DEEP) && (!at->is_complete || at->is_in_run))
		push_word(stack, WORD(WORD_CODE, 0));
	if (at->is_in_run || !at->is_complete)
		push_word(stack, WORD(WORD_ANCHOR, PHP_RUN_CUT));
	return 0;
}

INLINE void php_walk(READER)
{
	php_begin(unwinder);
	TAKE_STEPS(php_find_frame, 1);
	if (!PHP_WALK(unwinder)->at.frame)
		return;
	if (php_begin_op_search(unwinder))
		TAKE_STEPS(php_seek_op, PHP_MAX_CALLEES);
	TAKE_STEPS(php_step, PHP_MAX_STEPS);
	php_finish(unwinder);
}
