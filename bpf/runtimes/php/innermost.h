/*
 * Finds the thread's innermost PHP frame, and the instruction that it is at. The interpreter keeps
 * that in a register, and writes it to the frame only before some calls, so the frame's may be old.
 */
#pragma once

#include "bpf/runtimes/php/cache.h"
#include "bpf/unwind/rule_cache.h"

#define PHP_MAX_CALLEES 64

#ifdef __TARGET_ARCH_x86

#define PHP_OP_SLOT 7

_Static_assert(ARCH_SLOT_REGISTER(PHP_OP_SLOT) == GPR_R15, "the slot is that of r15");

INLINE __u64 php_op_register(const struct unwinder *unwinder)
{
	return unwinder->saved.r15;
}

/* Where a native frame has saved its caller's value of that register, or 0. */
INLINE __u64 php_saved_op_address(__u64 frame, __u64 cfa)
{
	__u64 rule = cached_rule(frame);
	__s64 distance = (__s64)(rule << (64 - SHORT_SLOT_BITS - SHORT_SLOT_SHIFT(PHP_OP_SLOT))) >>
			 (64 - SHORT_SLOT_BITS);

	return distance ? cfa + (distance - (rule >> SHORT_RETURN_SHIFT & SHORT_WORDS_MASK)) * 8
			: 0;
}

#else

INLINE __u64 php_op_register(const struct unwinder *unwinder)
{
	return unwinder->saved.x[28];
}

/* Unwind rules do not follow that register. */
INLINE __u64 php_saved_op_address(__u64 frame __attribute__((unused)),
				  __u64 cfa __attribute__((unused)))
{
	return 0;
}

#endif

INLINE __u64 php_native_frame(const struct unwinder *unwinder, __u64 number)
{
	OPAQUE(number);
	return unwinder->stack.frames[number % WALK_MAX_FRAMES];
}

/* Stops at generated code, unless that is a pattern: those are called, and not jumped to. */
GLOBAL int php_seek_compiled_script(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	__u32 *number = &PHP_WALK(unwinder)->at.native_frame;
	__u64 frame = php_native_frame(unwinder, *number);
	__u64 from_evaluator = php_native_frame(unwinder, *number + 1) -
			       PHP_FILE(unwinder)->addresses[PHP_EVALUATOR];

	if (*number >= unwinder->stack.count || frame > FRAME_GENERATED ||
	    (frame == FRAME_GENERATED && from_evaluator % COPY_PAGE_SIZE == 0))
		return 1;
	++*number;
	return 0;
}
DEFINE_LOOP(php_seek_compiled_script)

/* Compiled scripts leave an old instruction in the register. */
INLINE bool php_may_run_compiled_script(struct unwinder *unwinder)
{
	if (unwinder->stack.end != WALK_WHOLE && unwinder->stack.end != WALK_TOO_DEEP)
		return true;
	if (!unwinder->runtime.saw_jit)
		return false;
	PHP_WALK(unwinder)->at.native_frame = 0;
	LOOP(php_seek_compiled_script, WALK_MAX_FRAMES, unwinder);
	return PHP_WALK(unwinder)->at.native_frame < unwinder->stack.count;
}

/*
 * A process has one executor, whatever threads it has. That is the thread's whose stack holds the
 * executor's jmp_buf for fatal errors.
 */
INLINE bool php_is_own_executor(struct unwinder *unwinder, __u64 globals)
{
	const struct php_walk *walk = PHP_WALK(unwinder);

	return !walk->stack_start ||
	       peek(unwinder, globals + PHP_LAYOUT(unwinder)->globals_bailout) - walk->stack_start <
		       walk->stack_size;
}

/* Sets the walk on the innermost frame, and reads its function. */
GLOBAL int php_find_frame(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	const struct php_layout *layout = PHP_LAYOUT(unwinder);
	struct php_walk *walk = PHP_WALK(unwinder);
	__u64 globals = PHP_FILE(unwinder)->addresses[PHP_GLOBALS];

	if (layout->has_globals_in_got)
		globals = peek(unwinder, globals);
	if (!php_is_own_executor(unwinder, globals))
		return 1;
	walk->at.frame = peek(unwinder, globals + layout->globals_frame);
	if (!walk->at.frame)
		return 1;
	php_identify_request(unwinder);
	php_read_function(unwinder, peek(unwinder, walk->at.frame + PHP_FRAME_FUNCTION));
	return 1;
}
DEFINE_STEPS(php_find_frame, php)

/* Since 8.4 some internal functions have no frame, and only their caller's instruction tells. */
INLINE void php_find_frameless(struct unwinder *unwinder)
{
	struct php_progress *at = &PHP_WALK(unwinder)->at;
	__u64 first = PHP_LAYOUT(unwinder)->first_frameless_opcode;

	if (!first || !fetch(unwinder, at->op, PHP_OP_SIZE) ||
	    (__u8)member(unwinder, PHP_OP_OPCODE) - first >= PHP_FRAMELESS_OPCODES)
		return;

	__u32 number = member(unwinder, PHP_OP_EXTENDED_VALUE);
	__u64 functions = peek(unwinder, PHP_FILE(unwinder)->addresses[PHP_FRAMELESS_FUNCTIONS]);

	at->frameless = peek(unwinder, functions + number * sizeof(__u64));
}

/* Takes the register if it has an instruction, and else goes on to the value that a callee saved.
 */
GLOBAL int php_seek_op(struct unwinder *unwinder)
{
	if (!unwinder)
		return 1;

	struct php_walk *walk = PHP_WALK(unwinder);
	__u64 number = walk->at.native_frame++;

	if (php_has_op(&walk->function, walk->at.op)) {
		php_find_frameless(unwinder);
		return 1;
	}

	__u64 saved = php_saved_op_address(php_native_frame(unwinder, number),
					   *stack_pointer_of(&unwinder->runtime, number + 1));

	if (number + 1 >= unwinder->stack.count)
		return 1;
	if (saved)
		walk->at.op = peek(unwinder, saved);
	return 0;
}
DEFINE_STEPS(php_seek_op, php)
