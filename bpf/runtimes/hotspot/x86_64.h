/* HotSpot's frames on x86-64. */
#pragma once

#include "bpf/runtimes/hotspot/guess_rules.h"

#define JAVA_BYTECODE_REGISTER GPR_R13

/* How far the stack pointer may be below an interpreted frame's arguments, in or after a call. */
#define JAVA_CALL_REACH 256

/* The interpreter has the caller's stack pointer in r13 on the way in, and in rbx on the way out.
 */
static const struct guess_rule guess_rules[] = {
	{ IN_BUILT_FRAME, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD | GUESS_UNCHECKED, 0 },
	{ IN_NO_FRAME, AT_SP, ABOVE_RETURN, 0, 0 },
	{ IN_BARE_RECORD, AT_SP_RECORD, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_UNSAVED_FRAME, AT_FRAME_END, ABOVE_RETURN, 0, 0 },
	/* Slow paths and intrinsics save registers below the frame. */
	{ IN_METHOD, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD, SCANNED_SLOTS },
	{ IN_TRANSITION, AT_SP, GPR_R13, 0, 0 },
	{ IN_TRANSITION, GPR_AX, GPR_R13, 0, 0 },
	{ IN_INTERPRETER, AT_SP_RECORD, GPR_R13, 0, 0 },
	{ IN_INTERPRETER, AT_FP_RECORD, IN_SENDER_SLOT, GUESS_HAS_RECORD, 0 },
	{ IN_INTERPRETER, AT_SP, GPR_BX, 0, 0 },
	{ IN_INTERPRETER, GPR_R13, GPR_BX, 0, 0 },
	{ IN_TRANSITION, AT_SP, ABOVE_RETURN, 0, 0 },
	{ IN_ADAPTER, GPR_AX, GPR_SP, 0, 0 },
	{ IN_STUB, AT_SP, ABOVE_RETURN, GUESS_CALLS_HERE, 0 },
	{ IN_STUB, AT_FP_RECORD, ABOVE_RETURN, GUESS_CALLS_HERE | GUESS_HAS_RECORD, 0 },
	{ IN_STUB, AT_SP, ABOVE_RETURN, GUESS_CALLS_HERE, SCANNED_SLOTS },
	/* Some stubs are jumped to. */
	{ IN_STUB, AT_SP, ABOVE_RETURN, 0, 0 },
	{ IN_STUB | IN_ADAPTER, AT_FP_RECORD, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_STUB, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_CONTINUATION_ENTRY, AT_SP, ABOVE_RETURN, GUESS_HAS_RECORD, SCANNED_SLOTS },
};

#define CALL_RELATIVE 0xe8
#define MOV_TO_R10 0xba49
#define CALL_R10 0xd2ff41
#define IS_CALL_REGISTER(bytes) (((bytes)&0xf8ff) == 0xd0ff)

/* What the call before a return address calls, or UNKNOWN_TARGET; 0 if no call is there. */
INLINE __u64 arch_call_target(struct unwinder *unwinder, __u64 pc)
{
	if (!fetch(unwinder, pc - 16, 16))
		return 0;
	if ((member(unwinder, 13) & 0xffffff) == CALL_R10)
		return (__u16)member(unwinder, 3) == MOV_TO_R10 ? member(unwinder, 5)
								: UNKNOWN_TARGET;
	if ((__u8)member(unwinder, 11) == CALL_RELATIVE)
		return pc + (__s32)member(unwinder, 12);
	return IS_CALL_REGISTER(member(unwinder, 14)) ? UNKNOWN_TARGET : 0;
}

#define PUSH_FP 0x55
#define POP_FP 0x5d
#define COPY_SP_TO_FP 0xec8b48
#define IS_SUB_FROM_SP(bytes) (((bytes)&0xfffdff) == 0xec8148)
#define IS_STORE_OF_FP(bytes) ((__u32)(bytes) == 0x246c8948 || (__u32)(bytes) == 0x24ac8948)

/* In the nmethod that was last read. Its frame is aligned, and a return address alone is not. */
INLINE __u32 arch_method_situation(struct unwinder *unwinder, const struct java_frame *frame,
				   bool is_in_prologue)
{
	if (frame->sp % CALL_ALIGNMENT)
		return IN_NO_FRAME;

	__u64 around = peek(unwinder, frame->pc - 4), next = around >> 32;
	bool follows_push =
		(__u8)(around >> 24) == PUSH_FP || (around >> 8 & 0xffffff) == COPY_SP_TO_FP;

	if ((__u8)next == POP_FP ||
	    (follows_push && (IS_SUB_FROM_SP(next) || (next & 0xffffff) == COPY_SP_TO_FP)))
		return IN_BARE_RECORD;
	return is_in_prologue && IS_STORE_OF_FP(next) ? IN_UNSAVED_FRAME : IN_BUILT_FRAME;
}

/* A pointer of the generational ZGC has its address just above one of four bits. */
INLINE __u64 arch_zgc_shift(__u64 pointer)
{
	__u64 bits = pointer >> 12;

	return bits & 1 ? 13 : bits & 2 ? 14 : bits & 4 ? 15 : 16;
}
