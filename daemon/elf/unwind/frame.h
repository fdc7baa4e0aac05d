/* What is known of a stack frame as a function's instructions are followed. */
#pragma once

#include "bpf/shared/unwind.h"
#include "lib/base/base.h"

#define FRAME_UNKNOWN INT32_MIN
#define NO_REGISTER (-1)

/* The height at a function's entry: that of the return address, unless a register holds it. */
#define FRAME_EMPTY (ARCH_RETURN_COLUMN < GPR_COUNT ? 0 : 8)

/* The height at a call is a multiple of this; so is FRAME_UNKNOWN. */
#define FRAME_CALL_ALIGNMENT CALL_ALIGNMENT

/* What is known of a frame before an instruction. Heights are distances below the cfa. */
struct frame_shape {
	s32 height;	       /* of the stack pointer, or FRAME_UNKNOWN */
	s32 anchor_height;     /* of a copy of it in another register, or FRAME_UNKNOWN */
	s32 saved[SLOT_COUNT]; /* of the caller's value of a register; 0 if it is not saved */
	u8 anchor;	       /* that register */
	u8 overwritten;	       /* a bit for each slot */
	u8 may_be_new;	       /* it has done what a new thread does */
	u8 kind;	       /* RULE_OFFSET, or another kind whatever the rest */
	u16 constant;	       /* a number that was just put in a register, or 0 */
	u16 constant_register;
};

/* The frame at a function's first instruction. */
struct frame_shape frame_at_entry(void);

/* Whether the frame is held by a register that calls preserve, whatever its height may be. */
bool frame_is_anchored(const struct frame_shape *frame);

/* Whether the return address is where the call left it. */
bool frame_has_return_address(const struct frame_shape *frame);

/* Whether it is as it was at the function's entry, so that a jump from it can be a tail call. */
bool frame_is_empty(const struct frame_shape *frame);

/* A height and so much more, or FRAME_UNKNOWN. */
s32 height_raised(s32 height, s64 amount);

/* The height of the address in a register, or FRAME_UNKNOWN. */
s32 frame_register_height(const struct frame_shape *frame, int reg);

/* These note what an instruction does with a register or NO_REGISTER, at any height or none. */
void frame_assign(struct frame_shape *frame, int reg, s32 height);
void frame_store(struct frame_shape *frame, int reg, s32 height);
void frame_load(struct frame_shape *frame, int reg, s32 height);

/* Notes that another function has run. */
void frame_call(struct frame_shape *frame);

/* The rule for a frame. */
struct unwind_rule frame_rule(const struct frame_shape *frame);
