/* What x86-64 instructions do to a stack frame, and where they go next. */
#pragma once

#include "bpf/shared/unwind.h"
#include "lib/base/base.h"

#define FRAME_UNKNOWN INT32_MIN

/* The height of a frame that holds only its return address. */
#define FRAME_EMPTY 8

/* The height at a call is a multiple of this; so is FRAME_UNKNOWN. */
#define FRAME_CALL_ALIGNMENT 16

/* What is known of a frame before an instruction. Heights are distances below the cfa. */
struct frame_shape {
	s32 height;	       /* of the stack pointer, or FRAME_UNKNOWN */
	s32 anchor_height;     /* of a copy of it in another register, or FRAME_UNKNOWN */
	s32 saved[SLOT_COUNT]; /* of the caller's value of a register; 0 if it is not saved */
	u8 anchor;	       /* that register */
	u8 overwritten;	       /* a bit for each slot */
	u8 cleared_fp;	       /* the frame pointer was zeroed, as a new thread does */
	u8 kind;	       /* RULE_OFFSET, or RULE_OUTERMOST or RULE_SIGNAL whatever the rest */
};

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target, or the next instruction */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_STOP,
};

struct instruction {
	u8 length;
	enum flow flow;
	bool has_target;
	s64 target; /* from the instruction's start */
	bool is_padding;
	bool starts_function; /* most likely: the mark of an indirect call's target */
};

/* The frame at a function's first instruction. */
struct frame_shape frame_at_entry(void);

/* Decodes an instruction and, unless `frame` is NULL, applies it to that; false if it is invalid.
 */
bool frame_run_instruction(const u8 *code, size_t size, struct frame_shape *frame,
			   struct instruction *instruction);

/* Whether the frame is held by a register that calls preserve, whatever its height may be. */
bool frame_is_anchored(const struct frame_shape *frame);

/* The rule for a frame. */
struct unwind_rule frame_rule(const struct frame_shape *frame);

/* The length of the code that returns from a signal, if that is what is here; or 0. */
size_t signal_trampoline_size(const u8 *code, size_t size);

/* In a PLT entry that is bound lazily, where the first call continues; or 0. */
size_t lazy_stub_resumption(const u8 *code, size_t size);

/* The first address that the code at `address` takes relative to itself, or 0. */
u64 first_address_loaded(const u8 *code, size_t size, u64 address);
