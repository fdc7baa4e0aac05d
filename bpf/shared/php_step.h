/*
 * Unwinds the code that is generated in a process of PHP; see generated_step.h. There are two
 * compilers, opcache's and PCRE2's, and neither keeps a frame pointer on x86-64.
 */
#pragma once

#include "bpf/shared/php.h"
#include "bpf/shared/unwind_step.h"

/* What opcache's stubs put below the frame of execute_ex(): at most, and at the exit of a trace. */
#define PHP_MAX_STUB_FRAME 1024
#define PHP_EXIT_FRAME 256
#define PHP_MAX_PUSHED 32

/* 0 if it cannot be read. */
UNWIND_FUNCTION __u64 php_stack_word(struct unwinder *unwinder, __u64 address)
{
	__u64 word;

	return unwinder && unwind_read(unwinder, address, &word) ? word : 0;
}

/* Whether an indirect call has left the word at an address. */
UNWIND_INLINE bool php_holds_return_address(struct unwinder *unwinder, __u64 address)
{
	return unwind_may_follow_indirect_call(
		unwinder, unwind_strip(&unwinder->state, php_stack_word(unwinder, address)));
}

#ifdef __TARGET_ARCH_x86

/* In PCRE2's jit_arguments, which are a local variable of the function that runs a pattern. */
#define PCRE_SUBJECT_POSITION 8
#define PCRE_SUBJECT_START 16
#define PCRE_SUBJECT_END 24
#define PCRE_MATCH_START 40

#define PCRE_MAX_FRAME (1 << 17)
#define PCRE_MAX_SUBJECT (1ULL << 32)
#define PCRE_RETURN_SLOTS 8

/* The registers that a pattern pushes, the first in the lowest nibble. */
#define PCRE_PUSHED (GPR_BX | GPR_R15 << 4 | GPR_R14 << 8 | GPR_R13 << 12 | GPR_FP << 16)
#define PCRE_PUSHES 5

UNWIND_INLINE bool php_are_pattern_arguments(struct unwinder *unwinder, __u64 arguments)
{
	if (arguments - unwinder->state.registers[GPR_SP] >= PCRE_MAX_FRAME)
		return false;

	__u64 start = php_stack_word(unwinder, arguments + PCRE_SUBJECT_START);
	__u64 size = php_stack_word(unwinder, arguments + PCRE_SUBJECT_END) - start;

	return start && size < PCRE_MAX_SUBJECT &&
	       php_stack_word(unwinder, arguments + PCRE_SUBJECT_POSITION) - start <= size &&
	       php_stack_word(unwinder, arguments + PCRE_MATCH_START) - start <= size;
}

/* Steps to a pattern's caller, by the return address `pc` at `slot`; true unless it cannot. */
UNWIND_FUNCTION int php_return_from_pattern(struct unwinder *unwinder, __u64 slot, __u64 pc)
{
	if (!unwinder || slot < unwinder->state.registers[GPR_SP])
		return false;

	struct unwind_state *state = &unwinder->state;

	for (__u64 i = 0; i < PCRE_PUSHES; i++) {
		__u64 reg = PCRE_PUSHED >> 4 * i & 15, at = slot - (i + 1) * sizeof(__u64);

		if (at < state->registers[GPR_SP])
			break;
		state->registers[reg] = at;
		state->known |= 1U << reg;
		state->in_memory |= 1U << reg;
	}
	state->registers[GPR_SP] = slot + sizeof(__u64);
	state->pc = pc;
	state->after_call = 1;
	state->chained = 0;
	return true;
}

/* A pattern's frame holds stale return addresses. The true one is just below its arguments. */
UNWIND_FUNCTION int php_leave_pattern_by(struct unwinder *unwinder, __u64 arguments)
{
	if (!unwinder || !php_are_pattern_arguments(unwinder, arguments))
		return false;

	__u64 slot = (arguments & -(__u64)CALL_ALIGNMENT) - sizeof(__u64);

	for (__u64 i = 0; i < PCRE_RETURN_SLOTS; i++, slot -= CALL_ALIGNMENT)
		if (php_holds_return_address(unwinder, slot))
			return php_return_from_pattern(unwinder, slot,
						       php_stack_word(unwinder, slot));
	return false;
}

/* A pattern keeps the address of its arguments in rbp, and gets it in rdi. */
UNWIND_INLINE bool php_leave_pattern(struct unwinder *unwinder)
{
	const __u64 *registers = unwinder->state.registers;

	return (!unwind_load(unwinder, GPR_FP) &&
		php_leave_pattern_by(unwinder, registers[GPR_FP])) ||
	       (!unwind_load(unwinder, GPR_DI) &&
		php_leave_pattern_by(unwinder, registers[GPR_DI]));
}

/* In its epilogue it has lost both, but then the arguments are near. */
UNWIND_INLINE bool php_leave_epilogue(struct unwinder *unwinder)
{
	__u64 sp = unwinder->state.registers[GPR_SP] & -(__u64)CALL_ALIGNMENT;

	if (unwinder->state.after_call)
		return false;
	for (__u64 i = 1; i <= PCRE_RETURN_SLOTS; i++)
		if (php_leave_pattern_by(unwinder, sp + i * CALL_ALIGNMENT))
			return true;
	return false;
}

#else

/* A pattern has a frame record at the bottom of its frame, as have opcache's stubs. */
UNWIND_INLINE bool php_leave_pattern(struct unwinder *unwinder)
{
	struct unwind_state *state = &unwinder->state;
	__u64 sp = state->registers[GPR_SP], saved;

	if (unwind_load(unwinder, GPR_FP) || !unwind_read(unwinder, sp, &saved) ||
	    (state->registers[GPR_FP] != sp && state->registers[GPR_FP] != saved) ||
	    !php_holds_return_address(unwinder, sp + sizeof(__u64)))
		return false;
	return unwind_to_caller_at(unwinder, sp + 2 * sizeof(__u64)) == WALK_GOES_ON;
}

#define php_leave_epilogue(unwinder) false

#endif

/* Steps to execute_ex(), if its frame begins at `sp`. PHP always calls it through a pointer. */
UNWIND_FUNCTION int php_enter_evaluator(struct unwinder *unwinder, const struct runtime_file *file,
					__u64 sp)
{
	if (!unwinder || !file)
		return false;

	const struct php_layout *layout = PHP_LAYOUT_OF(file);
	struct unwind_state *state = &unwinder->state;
	__u64 slot = ARCH_RECORD_ENDS_FRAME ? layout->evaluator_size - sizeof(__u64)
					    : layout->evaluator_record + sizeof(__u64);

	if (sp - state->registers[GPR_SP] > PHP_MAX_STUB_FRAME ||
	    !php_holds_return_address(unwinder, sp + slot))
		return false;
	state->registers[GPR_SP] = sp;
	state->pc = file->addresses[PHP_EVALUATOR];
	state->after_call = state->chained = 0;
	return true;
}

/* execute_ex() jumps to the code that opcache has compiled, which has no frame of its own. */
UNWIND_INLINE bool php_leave_script(struct unwinder *unwinder, const struct runtime_file *file)
{
	const struct php_layout *layout = PHP_LAYOUT_OF(file);
	const __u64 *registers = unwinder->state.registers;

	if (!layout->evaluator_size)
		return false;
	if (layout->evaluator_record || !ARCH_RECORD_ENDS_FRAME)
		return !unwind_load(unwinder, GPR_FP) &&
		       php_enter_evaluator(unwinder, file,
					   registers[GPR_FP] - layout->evaluator_record);

	__u64 sp = registers[GPR_SP] + registers[GPR_SP] % CALL_ALIGNMENT;

	/* A stub that is called has a return address, and may have pushed a few words. */
	for (__u64 pushed = 0; pushed <= PHP_MAX_PUSHED; pushed += CALL_ALIGNMENT)
		if (php_enter_evaluator(unwinder, file, sp + pushed))
			return true;
	return php_enter_evaluator(unwinder, file, sp + PHP_EXIT_FRAME);
}

UNWIND_FUNCTION int php_step_generated(struct unwinder *unwinder, const struct runtime_file *file)
{
	return unwinder && file &&
			       (php_leave_pattern(unwinder) || php_leave_script(unwinder, file) ||
				php_leave_epilogue(unwinder))
		       ? WALK_GOES_ON
		       : WALK_NOT_ITS_CODE;
}
