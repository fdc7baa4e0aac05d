/* HotSpot's frames on arm64. */
#pragma once

#include "bpf/runtimes/hotspot/guess_rules.h"

#define JAVA_BYTECODE_REGISTER 22

/* An interpreted frame keeps the stack pointer below all room for its operands. */
#define JAVA_CALL_REACH 1024

/* Where the interpreter has the caller's stack pointer: on the way in, and on the way out. */
#define OLD_SENDER_REGISTER 13
#define SENDER_REGISTER 19
#define OPERANDS_REGISTER 20

static const struct guess_rule guess_rules[] = {
	{ IN_NO_FRAME, GPR_LINK, GPR_SP, 0, 0 },
	{ IN_NO_FRAME | IN_UNSAVED_FRAME, GPR_LINK, ABOVE_FRAME, 0, 0 },
	{ IN_BARE_RECORD, AT_SP_RECORD, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_METHOD, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD | GUESS_UNCHECKED, 0 },
	/* Slow paths and intrinsics save registers below the frame. */
	{ IN_METHOD, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD, SCANNED_SLOTS },
	{ IN_TRANSITION, GPR_LINK, OLD_SENDER_REGISTER, 0, 0 },
	{ IN_TRANSITION, GPR_LINK, SENDER_REGISTER, 0, 0 },
	{ IN_INTERPRETER, AT_FP_RECORD, IN_SENDER_SLOT, GUESS_HAS_RECORD, 0 },
	{ IN_INTERPRETER, GPR_LINK, OPERANDS_REGISTER, 0, 0 },
	{ IN_TRANSITION, GPR_LINK, GPR_SP, 0, 0 },
	{ IN_STUB, AT_FP_RECORD, ABOVE_RETURN, GUESS_CALLS_HERE | GUESS_HAS_RECORD, 0 },
	{ IN_STUB, GPR_LINK, GPR_SP, 0, 0 },
	{ IN_STUB, AT_SP, ABOVE_RETURN, GUESS_CALLS_HERE, SCANNED_SLOTS },
	{ IN_STUB | IN_ADAPTER, AT_FP_RECORD, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_STUB, AT_FRAME_END, ABOVE_RETURN, GUESS_HAS_RECORD, 0 },
	{ IN_CONTINUATION_ENTRY, AT_SP, ABOVE_RETURN, GUESS_HAS_RECORD, SCANNED_SLOTS },
};

#define IS_CALL_RELATIVE(word) (((word)&0xfc000000) == 0x94000000)
#define IS_CALL_REGISTER(word) (((word)&0xfffffc1f) == 0xd63f0000)

/* What the call before a return address calls, or UNKNOWN_TARGET; 0 if no call is there. */
INLINE __u64 arch_call_target(struct unwinder *unwinder, __u64 pc)
{
	__u32 word = peek(unwinder, pc - 4);

	if (IS_CALL_RELATIVE(word))
		return pc - 4 + ((__s32)(word << 6) >> 4);
	return IS_CALL_REGISTER(word) ? UNKNOWN_TARGET : 0;
}

#define PUSH_RECORD 0xa9bf7bfd
#define POP_RECORD 0xa8c17bfd
#define IS_STORE_OF_RECORD(word) (((word)&0xffc07fff) == 0xa9007bfd)

/*
 * In the nmethod that was last read. While it has its frame, the link register is saved there, or
 * is left from one of its own calls, or holds data.
 */
INLINE __u32 arch_method_situation(struct unwinder *unwinder, const struct java_frame *frame,
				   bool is_in_prologue)
{
	const struct code_blob *blob = &WALK_OF(unwinder)->blob;
	__u64 link = unwinder->state.registers[GPR_LINK] & ~signature_bits;
	__u64 around = peek(unwinder, frame->pc - 4);

	if ((__u32)around == PUSH_RECORD || around >> 32 == POP_RECORD)
		return IN_BARE_RECORD;
	if (is_in_prologue && IS_STORE_OF_RECORD(around >> 32))
		return IN_UNSAVED_FRAME;
	if (is_in_blob(blob, link) || !code_heap_of(unwinder, link) ||
	    (peek(unwinder, frame->sp + blob->frame_size - 8) & ~signature_bits) == link)
		return IN_BUILT_FRAME;
	return IN_NO_FRAME;
}

/* A pointer of the generational ZGC has its address above 16 bits of colour. */
INLINE __u64 arch_zgc_shift(__u64 pointer __attribute__((unused)))
{
	return 16;
}
