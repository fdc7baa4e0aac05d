#include "daemon/elf/unwind/frame.h"

#include "daemon/elf/unwind/cfi.h"

#define MAX_HEIGHT (1 << 30)

struct frame_shape frame_at_entry(void)
{
	return (struct frame_shape){
		.height = FRAME_EMPTY,
		.anchor_height = FRAME_UNKNOWN,
		.kind = RULE_OFFSET,
	};
}

s32 height_raised(s32 height, s64 amount)
{
	if (height == FRAME_UNKNOWN || amount > MAX_HEIGHT || amount < -MAX_HEIGHT ||
	    llabs(height + amount) > MAX_HEIGHT)
		return FRAME_UNKNOWN;
	return (s32)(height + amount);
}

s32 frame_register_height(const struct frame_shape *frame, int reg)
{
	if (reg == GPR_SP)
		return frame->height;
	return reg == frame->anchor ? frame->anchor_height : FRAME_UNKNOWN;
}

/* Whether the frame pointer is the anchor and points at its own saved value, as is the custom. */
static bool has_frame_pointer(const struct frame_shape *frame)
{
	return frame->anchor == GPR_FP && frame->anchor_height == frame->saved[SLOT_FP];
}

bool frame_is_anchored(const struct frame_shape *frame)
{
	return frame->anchor_height != FRAME_UNKNOWN &&
	       (has_frame_pointer(frame) || frame->height == FRAME_UNKNOWN);
}

bool frame_has_return_address(const struct frame_shape *frame)
{
	return !(frame->overwritten & 1U << SLOT_RETURN);
}

bool frame_is_empty(const struct frame_shape *frame)
{
	return frame->height == FRAME_EMPTY && frame_has_return_address(frame);
}

/* The slot of a register that the caller wants back, or -1. A link register is one of them. */
static int kept_slot(int reg)
{
	if (reg == NO_REGISTER || reg == GPR_SP)
		return -1;
	return reg == ARCH_RETURN_COLUMN ? SLOT_RETURN : rule_slot_of(reg);
}

void frame_assign(struct frame_shape *frame, int reg, s32 height)
{
	if (reg == NO_REGISTER)
		return;
	if (reg == GPR_SP) {
		frame->height = height;
		return;
	}

	int slot = kept_slot(reg);

	if (slot >= 0)
		frame->overwritten |= 1U << slot;
	if (reg == frame->anchor || (height != FRAME_UNKNOWN && !frame_is_anchored(frame) &&
				     (slot > 0 || frame->anchor_height == FRAME_UNKNOWN ||
				      rule_slot_of(frame->anchor) < 0))) {
		frame->anchor = height == FRAME_UNKNOWN ? 0 : reg;
		frame->anchor_height = height;
	}
}

void frame_store(struct frame_shape *frame, int reg, s32 height)
{
	int slot = kept_slot(reg);

	if (slot >= 0 && height > FRAME_EMPTY && !frame->saved[slot] &&
	    !(frame->overwritten & 1U << slot))
		frame->saved[slot] = height;
}

void frame_load(struct frame_shape *frame, int reg, s32 height)
{
	int slot = kept_slot(reg);

	frame_assign(frame, reg, FRAME_UNKNOWN);
	if (slot >= 0 && frame->saved[slot] && frame->saved[slot] == height) {
		frame->saved[slot] = 0;
		frame->overwritten &= ~(1U << slot);
	}
}

void frame_call(struct frame_shape *frame)
{
	if (rule_slot_of(frame->anchor) < 0)
		frame_assign(frame, frame->anchor, FRAME_UNKNOWN);
}

struct unwind_rule frame_rule(const struct frame_shape *frame)
{
	struct unwind_rule rule = { .kind = frame->kind };
	bool anchored = frame_is_anchored(frame);

	if (rule.kind != RULE_OFFSET)
		return rule;
	if (!anchored && frame->height < FRAME_EMPTY)
		return (struct unwind_rule){ .kind = RULE_UNSUPPORTED };

	rule.cfa_register = anchored ? frame->anchor : GPR_SP;
	rule.cfa_offset = anchored ? frame->anchor_height : frame->height;
	/* A call leaves its return address in a register, or else on the stack. */
	rule.place[SLOT_RETURN] =
		ARCH_RETURN_COLUMN < GPR_COUNT ? PLACE_IS_REG + ARCH_RETURN_COLUMN : PLACE_AT_CFA;
	rule.offset[SLOT_RETURN] = -FRAME_EMPTY;
	for (int slot = 0; slot < SLOT_COUNT; slot++) {
		if (frame->saved[slot])
			rule_set_saved(&rule, slot, -frame->saved[slot]);
		else if (frame->overwritten & 1U << slot)
			rule.place[slot] = PLACE_LOST;
	}
	return rule;
}
