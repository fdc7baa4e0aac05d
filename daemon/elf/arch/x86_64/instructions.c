/* x86-64 instructions, as Zydis decodes them. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "daemon/elf/arch/arch.h"

struct decoded {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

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

/* The height of the address in a memory operand. */
static s32 address_height(const struct frame_shape *frame, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return FRAME_UNKNOWN;
	return height_raised(frame_register_height(frame, register_number(operand->mem.base)),
			     -operand->mem.disp.value);
}

static void pop(struct frame_shape *frame, int reg, int size)
{
	s32 height = frame->height;

	frame->height = height_raised(height, -size);
	frame_load(frame, reg, height);
}

static void forget_written_registers(struct frame_shape *frame, const struct decoded *decoded)
{
	for (int i = 0; i < decoded->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			frame_assign(frame,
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
		frame->height = height_raised(frame->height, size);
		frame_store(frame, to, frame->height);
		return true;
	case ZYDIS_MNEMONIC_POP:
		pop(frame, to, size);
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(frame, NO_REGISTER, size);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		frame->height = frame_register_height(frame, GPR_FP);
		pop(frame, GPR_FP, size);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (to == NO_REGISTER || second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		frame_assign(frame, to,
			     height_raised(frame_register_height(frame, to),
					   decoded->info.mnemonic == ZYDIS_MNEMONIC_SUB
						   ? second->imm.value.s
						   : -second->imm.value.s));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		frame_assign(frame, to, address_height(frame, second));
		return to != NO_REGISTER;
	case ZYDIS_MNEMONIC_MOV:
		if (to == NO_REGISTER)
			frame_store(frame, from, address_height(frame, first));
		else if (from == NO_REGISTER)
			frame_load(frame, to, address_height(frame, second));
		else
			frame_assign(frame, to, frame_register_height(frame, from));
		return to != NO_REGISTER;
	case ZYDIS_MNEMONIC_CALL:
		frame_call(frame);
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
		frame->may_be_new = !frame->saved[SLOT_FP];
	/* Only the child of a clone gives up its caller's frame pointer, and then pops the stack.
	 */
	if (frame->may_be_new && frame->height != FRAME_UNKNOWN && frame->height < FRAME_EMPTY)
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

bool arch_run_instruction(const u8 *code, size_t size, struct frame_shape *frame,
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

bool arch_frame_fits_call(const struct frame_shape *frame)
{
	return frame->height % FRAME_CALL_ALIGNMENT == 0;
}
