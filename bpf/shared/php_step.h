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

/* Whether an indirect call has left the word at an address, which becomes *pc. */
UNWIND_INLINE bool php_holds_return_address(struct unwinder *unwinder, __u64 address, __u64 *pc)
{
	return unwind_read(unwinder, address, pc) &&
	       unwind_may_follow_indirect_call(unwinder, unwind_strip(&unwinder->state, *pc));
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

UNWIND_FUNCTION int php_is_in_subject(struct unwinder *unwinder, __u64 address, __u64 start,
				      __u64 size)
{
	__u64 pointer;

	return unwinder && unwind_read(unwinder, address, &pointer) && pointer - start <= size;
}

/* Whether a register points to the arguments of a pattern. */
UNWIND_FUNCTION int php_has_pattern_arguments(struct unwinder *unwinder, __u64 reg)
{
	if (!unwinder || unwind_load(unwinder, reg))
		return false;

	__u64 arguments = unwind_register(unwinder, reg), start, end;

	return arguments - unwinder->state.registers[GPR_SP] < PCRE_MAX_FRAME &&
	       unwind_read(unwinder, arguments + PCRE_SUBJECT_START, &start) &&
	       unwind_read(unwinder, arguments + PCRE_SUBJECT_END, &end) && start &&
	       end - start < PCRE_MAX_SUBJECT &&
	       php_is_in_subject(unwinder, arguments + PCRE_SUBJECT_POSITION, start, end - start) &&
	       php_is_in_subject(unwinder, arguments + PCRE_MATCH_START, start, end - start);
}

/* Steps to a pattern's caller, if the word at `slot` is the return address. */
UNWIND_FUNCTION int php_return_from_pattern(struct unwinder *unwinder, __u64 slot)
{
	__u64 pc;

	if (!unwinder || slot < unwinder->state.registers[GPR_SP] ||
	    !php_holds_return_address(unwinder, slot, &pc))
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

/*
 * A pattern's frame has a size of its own, and holds stale return addresses. But rbp points to the
 * arguments, or rdi in the prologue, and those lie only a few words above the true one.
 */
UNWIND_INLINE bool php_leave_pattern(struct unwinder *unwinder)
{
	__u64 slot;

	if (php_has_pattern_arguments(unwinder, GPR_FP))
		slot = unwinder->state.registers[GPR_FP];
	else if (php_has_pattern_arguments(unwinder, GPR_DI))
		slot = unwinder->state.registers[GPR_DI];
	else
		return false;
	slot = (slot & -(__u64)CALL_ALIGNMENT) - sizeof(__u64);
	for (__u64 i = 0; i < PCRE_RETURN_SLOTS; i++)
		if (php_return_from_pattern(unwinder, slot - i * CALL_ALIGNMENT))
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
	    !php_holds_return_address(unwinder, sp + sizeof(__u64), &saved))
		return false;
	return unwind_to_caller_at(unwinder, sp + 2 * sizeof(__u64)) == WALK_GOES_ON;
}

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
	__u64 pc;

	if (sp - state->registers[GPR_SP] > PHP_MAX_STUB_FRAME ||
	    !php_holds_return_address(unwinder, sp + slot, &pc))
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
	return unwinder && file && (php_leave_pattern(unwinder) || php_leave_script(unwinder, file))
		       ? WALK_GOES_ON
		       : WALK_NOT_ITS_CODE;
}
