/* Unwinds the code that Ruby generates; see generated_step.h. */
#pragma once

#include "bpf/shared/ruby.h"
#include "bpf/shared/runtime_table.h"
#include "bpf/shared/unwind_step.h"

#ifdef __TARGET_ARCH_x86

/* YJIT has one frame for all the methods that it runs in a row, with these registers saved. */
#define YJIT_SAVED (1U << GPR_BX | 1U << GPR_R12 | 1U << GPR_R13)
#define YJIT_FRAME 24

/* Around a call it may push all its other registers too. */
#define YJIT_MAX_FRAME 128

#define ZJIT_MAX_FRAME 4096
#define ZJIT_MAX_CODE (128ULL << 20)

UNWIND_INLINE bool ruby_has_code_at(const struct runtime_file *file, __u64 address)
{
	return address - file->addresses[RUBY_TEXT] <
	       file->addresses[RUBY_TEXT_END] - file->addresses[RUBY_TEXT];
}

/* Only the interpreter calls YJIT's code. Steps there if a slot has such a return address. */
UNWIND_FUNCTION int yjit_return_by(struct unwinder *unwinder, const struct runtime_file *file,
				   __u64 slot)
{
	__u64 pc;

	if (!unwinder || !file || (slot + sizeof(pc)) % CALL_ALIGNMENT ||
	    !unwind_read(unwinder, slot, &pc) || !ruby_has_code_at(file, pc))
		return false;

	struct unwind_state *state = &unwinder->state;

	state->pc = pc;
	state->registers[GPR_SP] = slot + sizeof(pc);
	state->known &= ~YJIT_SAVED;
	state->in_memory &= ~YJIT_SAVED;
	state->after_call = 1;
	state->chained = 0;
	return true;
}

/* A method of ZJIT has a frame record, and returns to generated code. */
UNWIND_INLINE bool zjit_has_record_at(struct unwinder *unwinder, const struct runtime_file *file,
				      __u64 record)
{
	__u64 pc;

	return file->version >= RUBY_4_0 &&
	       record - unwinder->state.registers[GPR_SP] < ZJIT_MAX_FRAME &&
	       unwind_read(unwinder, record + sizeof(pc), &pc) && !ruby_has_code_at(file, pc) &&
	       pc - unwinder->state.pc + ZJIT_MAX_CODE < 2 * ZJIT_MAX_CODE;
}

/*
 * ZJIT keeps a frame pointer, and so does YJIT with --yjit-perf. Otherwise that register is left
 * from the evaluator, whose record is further away than any frame of YJIT reaches.
 */
UNWIND_FUNCTION int ruby_step_generated(struct unwinder *unwinder, const struct runtime_file *file)
{
	if (!unwinder || !file)
		return WALK_NOT_ITS_CODE;

	__u64 sp = unwinder->state.registers[GPR_SP];
	__u64 record = unwind_load(unwinder, GPR_FP) ? 0 : unwinder->state.registers[GPR_FP];

	if (record - sp >= YJIT_MAX_FRAME) {
		if (yjit_return_by(unwinder, file, sp + YJIT_FRAME))
			return WALK_GOES_ON;
		if (!zjit_has_record_at(unwinder, file, record)) {
			for (__u64 size = 0; size < YJIT_MAX_FRAME; size += CALL_ALIGNMENT)
				if (yjit_return_by(unwinder, file, (sp | sizeof(sp)) + size))
					return WALK_GOES_ON;
			return WALK_NOT_ITS_CODE;
		}
	}
	return unwind_frame_pointer(unwinder);
}

#else

/* On arm64 both compilers make frame records. */
UNWIND_FUNCTION int ruby_step_generated(struct unwinder *unwinder, const struct runtime_file *file)
{
	return unwinder && file ? unwind_frame_pointer(unwinder) : WALK_NOT_ITS_CODE;
}

#endif
