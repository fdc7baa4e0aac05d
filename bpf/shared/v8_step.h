/*
 * Unwinds V8's generated code and builtins; see generated_step.h. Each frame that they make has a
 * frame pointer, and below it the function or the frame's type. Where code has no frame, a step by
 * the frame pointer finds its caller's, so at worst the sample counts for that.
 */
#pragma once

#include "bpf/shared/events.h"
#include "bpf/shared/unwind_step.h"
#include "bpf/shared/v8.h"

/* Up to V8 10 a regular expression's frame has its string and an index there, which is less. */
#define V8_LOWEST_OBJECT (1ULL << 30)

/* What the slots of a frame hold, or will, or did. */
struct v8_frame {
	__u64 context, function;
	__u64 return_slot; /* while the frame pointer is the caller's; otherwise 0 */
};

/* The word at an address, or 0. */
UNWIND_FUNCTION __u64 v8_word(struct unwinder *unwinder, __u64 address)
{
	__u64 word;

	return unwinder && unwind_read(unwinder, address, &word) ? word : 0;
}

UNWIND_INLINE void v8_read_slots(struct unwinder *unwinder, struct v8_frame *frame, __u64 record)
{
	frame->function = v8_word(unwinder, record - V8_FRAME_FUNCTION);
	frame->context = v8_word(unwinder, record - V8_FRAME_CONTEXT);
}

#ifdef __TARGET_ARCH_x86

#define V8_ENTER 0xe5894855	/* push %rbp; mov %rsp,%rbp */
#define V8_LEAVE 0x5de58b48	/* mov %rbp,%rsp; pop %rbp */
#define V8_PUSH_FUNCTION 0x5756 /* push %rsi; push %rdi */
#define V8_PUSH_TYPE 0x6a
#define V8_CODE_ALIGNMENT 64
#define V8_LONGEST_EPILOGUE 20
#define V8_LONGEST_SEARCH (V8_CODE_ALIGNMENT + 8)

/* The first address from `first` to `last` that has four bytes of code, or 0. */
UNWIND_FUNCTION __u64 v8_find_code(struct unwinder *unwinder, __u64 first, __u64 last, __u64 code)
{
	for (__u64 at = 0; at < V8_LONGEST_SEARCH && first + at <= last; at += sizeof(__u32)) {
		__u64 word = v8_word(unwinder, first + at);

		for (__u64 i = 0; i < sizeof(__u32); i++)
			if ((__u32)(word >> 8 * i) == code)
				return first + at + i <= last ? first + at + i : 0;
	}
	return 0;
}

/* A function begins at an aligned address, and makes a few checks before it makes its frame. */
UNWIND_INLINE bool v8_read_prologue(struct unwinder *unwinder, struct v8_frame *frame)
{
	__u64 pc = unwinder->state.pc, sp = unwinder->state.registers[GPR_SP];
	__u64 enter = v8_find_code(unwinder, pc - sizeof(__u32) - 1, pc | (V8_CODE_ALIGNMENT - 1),
				   V8_ENTER);
	__u16 pushes = enter ? v8_word(unwinder, enter + sizeof(__u32)) : 0;

	if (!enter || (enter > pc && pushes != V8_PUSH_FUNCTION))
		return false;
	if (pushes == V8_PUSH_FUNCTION && !unwind_load(unwinder, GPR_DI)) {
		frame->context = V8_TAG;
		frame->function = unwinder->state.registers[GPR_DI];
	} else if ((__u8)pushes == V8_PUSH_TYPE) {
		frame->context = pushes >> 8;
	}
	if (pc <= enter + 1)
		frame->return_slot = pc > enter ? sp + sizeof(__u64) : sp;
	return true;
}

/* What an epilogue has popped is still there, in the red zone. */
UNWIND_INLINE bool v8_read_epilogue(struct unwinder *unwinder, struct v8_frame *frame)
{
	__u64 pc = unwinder->state.pc, sp = unwinder->state.registers[GPR_SP];
	__u64 fp = unwinder->state.registers[GPR_FP];
	__u64 leave = v8_find_code(unwinder, pc - V8_LONGEST_EPILOGUE, pc - 3, V8_LEAVE);

	if (!leave || (sp != fp && v8_word(unwinder, sp - sizeof(__u64)) != fp))
		return false;
	if (sp != fp)
		frame->return_slot = sp;
	v8_read_slots(unwinder, frame, sp == fp ? fp : sp - sizeof(__u64));
	return true;
}

/* For interrupted code: false if its frame is complete, or if the code cannot be read. */
UNWIND_INLINE bool v8_read_partial_frame(struct unwinder *unwinder, struct v8_frame *frame)
{
	/* A builtin's unwind rules say where it has no frame. */
	if (!(unwinder->generated.code & FRAME_ANONYMOUS))
		return false;
	return v8_read_epilogue(unwinder, frame) || v8_read_prologue(unwinder, frame);
}

#else

#define V8_GPR_FUNCTION 1
#define V8_FIXED_FRAME 32

/* A prologue makes room for the function an instruction before it stores it, over an old one. */
UNWIND_INLINE bool v8_read_partial_frame(struct unwinder *unwinder, struct v8_frame *frame)
{
	const __u64 *registers = unwinder->state.registers;

	if (registers[GPR_FP] - registers[GPR_SP] != V8_FIXED_FRAME)
		return false;
	v8_read_slots(unwinder, frame, registers[GPR_FP]);
	if (V8_IS_OBJECT(frame->context) && (unwind_load(unwinder, V8_GPR_FUNCTION) ||
					     frame->function != registers[V8_GPR_FUNCTION]))
		frame->context = frame->function = 0;
	return true;
}

#endif

/* What stands in the stack for a frame of the code at `code`. */
UNWIND_FUNCTION __u64 v8_shown_frame(const struct runtime_file *file, const struct v8_frame *frame,
				     __u64 code)
{
	if (!file || !frame)
		return code;

	const struct v8_layout *layout = (const void *)file->offsets;
	__u64 type = frame->context / 2;

	if (V8_IS_OBJECT(frame->context) && V8_IS_OBJECT(frame->function) &&
	    frame->function >= V8_LOWEST_OBJECT)
		return FRAME_SCRIPT;
	if (!(code & FRAME_ANONYMOUS))
		return code;
	if (V8_IS_OBJECT(frame->context))
		return layout->regexp_frame ? code : LABELLED_FRAME(code, LABEL_REGEXP);
	if (type >= V8_FRAME_TYPES)
		return code;
	if (type && type == layout->regexp_frame)
		return LABELLED_FRAME(code, LABEL_REGEXP);
	return layout->wasm_frames >> type & 1 ? LABELLED_FRAME(code, LABEL_WASM) : FRAME_GENERATED;
}

UNWIND_FUNCTION int v8_step_generated(struct unwinder *unwinder, const struct runtime_file *file)
{
	if (!unwinder || unwind_load(unwinder, GPR_FP))
		return WALK_NOT_ITS_CODE;

	struct unwind_state *state = &unwinder->state;
	struct generated_step *step = &unwinder->generated;
	__u64 fp = state->registers[GPR_FP], size = fp - state->registers[GPR_SP];
	bool is_builtin = step->code != UNKNOWN_CODE && !(step->code & FRAME_ANONYMOUS);
	struct v8_frame frame = {};

	if ((state->after_call || !v8_read_partial_frame(unwinder, &frame)) &&
	    size >= V8_FRAME_FUNCTION && size <= MAX_CHAINED_FRAME)
		v8_read_slots(unwinder, &frame, fp);
	if (!frame.return_slot && size > MAX_CHAINED_FRAME)
		return WALK_NOT_ITS_CODE;
	step->shown = v8_shown_frame(file, &frame, step->code);
	step->place.function = frame.function;
	step->place.address = is_builtin ? 0 : unwind_address(state);
	if (step->shown == UNKNOWN_CODE)
		return WALK_NOT_ITS_CODE;

	/* An interrupted builtin may have no frame of its own, so it is shown under the function.
	 */
	if (step->shown == FRAME_SCRIPT && is_builtin && !state->after_call) {
		step->shown = step->code;
		state->pc++;
		state->after_call = 1;
		return WALK_GOES_ON;
	}
	if (!frame.return_slot)
		return unwind_frame_pointer(unwinder);
	state->pc = v8_word(unwinder, frame.return_slot);
	state->registers[GPR_SP] = frame.return_slot + sizeof(__u64);
	state->known = 1U << GPR_SP | 1U << GPR_FP;
	state->after_call = 1;
	return WALK_GOES_ON;
}
