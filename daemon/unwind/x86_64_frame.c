#include "daemon/unwind/x86_64_frame.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "daemon/unwind/cfi.h"

#define MAX_HEIGHT (1 << 30)
#define NO_REGISTER (-1)

struct decoded {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

struct frame_shape frame_at_entry(void)
{
	return (struct frame_shape){
		.height = FRAME_EMPTY,
		.anchor_height = FRAME_UNKNOWN,
		.kind = RULE_OFFSET,
	};
}

/* The DWARF number of a whole general register. */
static int register_number(ZydisRegister reg)
{
	static const u8 first_eight[] = { GPR_AX, GPR_CX, GPR_DX, GPR_BX,
					  GPR_SP, GPR_FP, GPR_SI, GPR_DI };

	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return NO_REGISTER;

	int encoding = (int)reg - ZYDIS_REGISTER_RAX;

	return encoding < 8 ? first_eight[encoding] : encoding;
}

static int operand_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value)
							    : NO_REGISTER;
}

static s32 raise_by(s32 height, s64 amount)
{
	if (height == FRAME_UNKNOWN || amount > MAX_HEIGHT || amount < -MAX_HEIGHT ||
	    llabs(height + amount) > MAX_HEIGHT)
		return FRAME_UNKNOWN;
	return (s32)(height + amount);
}

static s32 register_height(const struct frame_shape *frame, int reg)
{
	if (reg == GPR_SP)
		return frame->height;
	return reg == frame->anchor ? frame->anchor_height : FRAME_UNKNOWN;
}

/* The height of the address in a memory operand. */
static s32 address_height(const struct frame_shape *frame, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return FRAME_UNKNOWN;
	return raise_by(register_height(frame, register_number(operand->mem.base)),
			-operand->mem.disp.value);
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

/* Notes that a register is given a value, whose height may be known. */
static void assign(struct frame_shape *frame, int reg, s32 height)
{
	if (reg == NO_REGISTER)
		return;
	if (reg == GPR_SP) {
		frame->height = height;
		return;
	}

	int slot = rule_slot_of(reg);

	if (slot > 0)
		frame->overwritten |= 1U << slot;
	if (reg == frame->anchor || (height != FRAME_UNKNOWN && !frame_is_anchored(frame) &&
				     (slot > 0 || frame->anchor_height == FRAME_UNKNOWN ||
				      rule_slot_of(frame->anchor) < 0))) {
		frame->anchor = height == FRAME_UNKNOWN ? 0 : reg;
		frame->anchor_height = height;
	}
}

static void store(struct frame_shape *frame, int reg, s32 height)
{
	int slot = reg == NO_REGISTER ? -1 : rule_slot_of(reg);

	if (slot > SLOT_SP && height > FRAME_EMPTY && !frame->saved[slot] &&
	    !(frame->overwritten & 1U << slot))
		frame->saved[slot] = height;
}

static void load(struct frame_shape *frame, int reg, s32 height)
{
	int slot = reg == NO_REGISTER ? -1 : rule_slot_of(reg);

	assign(frame, reg, FRAME_UNKNOWN);
	if (slot > SLOT_SP && frame->saved[slot] && frame->saved[slot] == height) {
		frame->saved[slot] = 0;
		frame->overwritten &= ~(1U << slot);
	}
}

static void pop(struct frame_shape *frame, int reg, int size)
{
	s32 height = frame->height;

	frame->height = raise_by(height, -size);
	load(frame, reg, height);
}

static void forget_written_registers(struct frame_shape *frame, const struct decoded *decoded)
{
	for (int i = 0; i < decoded->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			assign(frame,
			       register_number(ZydisRegisterGetLargestEnclosing(
				       ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)),
			       FRAME_UNKNOWN);
	}
}

/* Applies the instructions that move the stack pointer by a known amount; false for the others. */
static bool apply_known(struct frame_shape *frame, const struct decoded *decoded)
{
	const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
	int to = operand_register(first), from = operand_register(second);
	int size = decoded->info.operand_width / 8;

	switch (decoded->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		frame->height = raise_by(frame->height, size);
		store(frame, to, frame->height);
		return true;
	case ZYDIS_MNEMONIC_POP:
		pop(frame, to, size);
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(frame, NO_REGISTER, size);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		frame->height = register_height(frame, GPR_FP);
		pop(frame, GPR_FP, size);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (to == NO_REGISTER || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		assign(frame, to,
		       raise_by(register_height(frame, to),
				decoded->info.mnemonic == ZYDIS_MNEMONIC_SUB
					? second->imm.value.s
					: -second->imm.value.s));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		assign(frame, to, address_height(frame, second));
		return to != NO_REGISTER;
	case ZYDIS_MNEMONIC_MOV:
		if (to == NO_REGISTER)
			store(frame, from, address_height(frame, first));
		else if (from == NO_REGISTER)
			load(frame, to, address_height(frame, second));
		else
			assign(frame, to, register_height(frame, from));
		return to != NO_REGISTER;
	case ZYDIS_MNEMONIC_CALL:
		if (rule_slot_of(frame->anchor) < 0)
			assign(frame, frame->anchor, FRAME_UNKNOWN);
		return true;
	case ZYDIS_MNEMONIC_RET:
		return true;
	default:
		return false;
	}
}

static void apply(struct frame_shape *frame, const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;

	if (frame->kind != RULE_OFFSET)
		return;
	if (!apply_known(frame, decoded))
		forget_written_registers(frame, decoded);
	if (decoded->info.mnemonic == ZYDIS_MNEMONIC_XOR &&
	    operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[0].reg.value == ZYDIS_REGISTER_EBP &&
	    operands[1].reg.value == ZYDIS_REGISTER_EBP)
		frame->cleared_fp = !frame->saved[SLOT_FP];
	/* Only the child of a clone gives up its caller's frame pointer, and then pops the stack.
	 */
	if (frame->cleared_fp && frame->height != FRAME_UNKNOWN && frame->height < FRAME_EMPTY)
		*frame = (struct frame_shape){ .kind = RULE_OUTERMOST };
}

static enum flow flow_of(const ZydisDecodedInstruction *info, bool has_target)
{
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return has_target ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_STOP;
	default:
		return has_target ? FLOW_BRANCH : FLOW_NEXT;
	}
}

bool frame_run_instruction(const u8 *code, size_t size, struct frame_shape *frame,
			   struct instruction *instruction)
{
	const ZydisDecodedInstruction *info;
	ZydisDecoderContext context;
	ZydisDecoder decoder;
	struct decoded decoded;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &decoded.info)))
		return false;
	info = &decoded.info;

	bool has_target = info->raw.imm[0].is_relative;

	*instruction = (struct instruction){
		.length = info->length,
		.flow = flow_of(info, has_target),
		.has_target = has_target,
		.target = has_target ? info->length + info->raw.imm[0].value.s : 0,
		.is_padding = info->mnemonic == ZYDIS_MNEMONIC_NOP ||
			      info->mnemonic == ZYDIS_MNEMONIC_INT3,
		.starts_function = info->mnemonic == ZYDIS_MNEMONIC_ENDBR64,
	};
	if (!frame)
		return true;

	memset(decoded.operands, 0, 2 * sizeof(decoded.operands[0]));
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, info, decoded.operands,
						     ZYDIS_MAX_OPERAND_COUNT)))
		return false;
	apply(frame, &decoded);
	return true;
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
	rule.place[SLOT_RETURN] = PLACE_AT_CFA;
	rule.offset[SLOT_RETURN] = -FRAME_EMPTY;
	for (int slot = SLOT_FP; slot < SLOT_COUNT; slot++) {
		if (frame->saved[slot] && frame->saved[slot] <= INT16_MAX) {
			rule.place[slot] = PLACE_AT_CFA;
			rule.offset[slot] = (s16)-frame->saved[slot];
		} else if (frame->overwritten & 1U << slot) {
			rule.place[slot] = PLACE_LOST;
		}
	}
	return rule;
}

size_t signal_trampoline_size(const u8 *code, size_t size)
{
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	static const u8 trampoline[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

	if (size < sizeof(trampoline) || memcmp(code, trampoline, sizeof(trampoline)) != 0)
		return 0;
	return sizeof(trampoline);
}

size_t lazy_stub_resumption(const u8 *code, size_t size)
{
	/* jmp *slot(%rip); push $number */
	return size > 6 && code[0] == 0xff && code[1] == 0x25 && code[6] == 0x68 ? 6 : 0;
}

u64 first_address_loaded(const u8 *code, size_t size, u64 address)
{
	struct instruction instruction;

	for (size_t at = 0;
	     at < size && frame_run_instruction(code + at, size - at, NULL, &instruction);
	     at += instruction.length) {
		s32 distance;

		/* lea distance(%rip), register */
		if (instruction.length != 7 || code[at + 1] != 0x8d || (code[at + 2] & 0xc7) != 5)
			continue;
		memcpy(&distance, code + at + 3, sizeof(distance));
		return address + at + instruction.length + distance;
	}
	return 0;
}
