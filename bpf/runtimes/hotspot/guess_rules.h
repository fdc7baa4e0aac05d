/*
 * The innermost frame may be half built, and no table says how far. So each machine has a list of
 * places where the caller may be, which guesses.h tries in order.
 */
#pragma once

#include "bpf/runtimes/hotspot/code.h"

/* Where a thread is. */
enum java_situation {
	/* In a compiled method: */
	IN_BUILT_FRAME = 1 << 0,
	IN_NO_FRAME = 1 << 1,
	IN_BARE_RECORD = 1 << 2,   /* it has only the return address and the frame pointer */
	IN_UNSAVED_FRAME = 1 << 3, /* it has its size, but the frame pointer is yet to be saved */
	IN_METHOD = IN_BUILT_FRAME | IN_NO_FRAME | IN_BARE_RECORD | IN_UNSAVED_FRAME,
	/* Elsewhere: */
	IN_INTERPRETER = 1 << 4,
	IN_ADAPTER = 1 << 5, /* between the interpreter's calling convention and the compilers' */
	IN_STUB = 1 << 6,
	IN_CONTINUATION_ENTRY = 1 << 7,
	IN_TRANSITION = IN_INTERPRETER | IN_ADAPTER,
};

/* Where a return address or a caller's stack pointer may be. Lower numbers are registers. */
enum java_source {
	AT_SP = GPR_COUNT,
	AT_SP_RECORD,
	AT_FP_RECORD,
	AT_FRAME_END,
	/* Only the stack pointer: */
	ABOVE_RETURN,
	ABOVE_FRAME,
	IN_SENDER_SLOT,
};

enum guess_flag {
	GUESS_HAS_RECORD = 1 << 0, /* the caller's frame pointer is below the return address */
	GUESS_CALLS_HERE = 1 << 1, /* the call must be one of this blob */
	GUESS_UNCHECKED = 1 << 2,  /* no call need precede the return address */
};

struct guess_rule {
	__u16 situations;
	__u8 pc, sp; /* enum java_source */
	__u16 flags;
	__u16 more_slots; /* words above the return address's place that are tried too */
};

#define SCANNED_SLOTS 160
#define UNKNOWN_TARGET 1
