/* The sequences that linkers, C libraries, the kernel and Go write for arm64. */
#include "daemon/elf/arch/arch.h"
#include "lib/elf/arch/arm64/encoding.h"

#define MOV_X8_RT_SIGRETURN 0xd2801168
#define MOV_X0_X19 0xaa1303e0

size_t arch_signal_trampoline_size(const u8 *code, size_t size)
{
	if (word_at(code, size, 0) != MOV_X8_RT_SIGRETURN ||
	    word_at(code, size, INSTRUCTION_SIZE) != SVC_0)
		return 0;
	return 2L * INSTRUCTION_SIZE;
}

/* An instruction's last byte is looked up only for a return to the next. */
bool arch_has_byte_to_spare(const u8 *code, size_t offset)
{
	struct instruction before;

	return offset >= INSTRUCTION_SIZE &&
	       !(arch_run_instruction(code + offset - INSTRUCTION_SIZE, INSTRUCTION_SIZE, NULL,
				      &before) &&
		 before.flow == FLOW_CALL);
}

/* It follows setcontext(): [nop or bti c]; mov x0, x19; cbnz x0, setcontext */
u64 arch_context_start(const u8 *code, size_t size, u64 address)
{
	for (size_t at = INSTRUCTION_SIZE; at < size; at += INSTRUCTION_SIZE) {
		u32 branch = word_at(code, size, at + INSTRUCTION_SIZE);

		if (word_at(code, size, at) == MOV_X0_X19 &&
		    matches(branch, 0xff00001f, 0xb5000000) &&
		    (signed_field(branch, 5, 19) + 1) * INSTRUCTION_SIZE == -(s64)at)
			return (address + at) / FUNCTION_ALIGNMENT * FUNCTION_ALIGNMENT;
	}
	return 0;
}

/* The first entry too: the others reach it with nothing pushed. */
bool arch_is_plt_entry(const u8 *plt, size_t size, size_t offset)
{
	/* After a br, to whichever register. */
	return !offset ||
	       matches(word_at(plt, size, offset - INSTRUCTION_SIZE), 0xfffffc1f, 0xd61f0000);
}

/*
 * A frame has the return address at its very bottom, and the caller's frame pointer below that,
 * where its own points. A function without a frame keeps both in their registers.
 */
struct unwind_rule arch_go_rule(struct go_frame frame)
{
	struct unwind_rule rule = {
		.kind = RULE_OFFSET,
		.cfa_register = GPR_SP,
		.place[SLOT_RETURN] = PLACE_IS_REG + GPR_LINK,
	};

	if (frame.size) {
		s16 bottom = frame.switches_stack ? 8 : 0;

		rule.cfa_register = frame.switches_stack ? GPR_FP : GPR_SP;
		rule.cfa_offset = bottom + (s32)frame.size;
		rule.place[SLOT_RETURN] = rule.place[SLOT_FP] = PLACE_AT_REG + rule.cfa_register;
		rule.offset[SLOT_RETURN] = bottom;
		rule.offset[SLOT_FP] = (s16)(bottom - 8);
	}
	/* The handler has pushed the interrupted function's link register. */
	if (frame.is_injected) {
		rule.place[SLOT_SP] = PLACE_IS_CFA;
		rule.offset[SLOT_SP] = 16;
	}
	return rule;
}

/* The return address stays in its register, whatever the stack. */
void arch_go_add_switch(const u8 *code __attribute__((unused)), size_t size __attribute__((unused)),
			u64 offset, struct table_builder *table)
{
	struct unwind_rule rule = arch_go_rule((struct go_frame){});

	table_builder_add(table, offset, &rule);
}

/* ldr xT, [xN, #offset] */
u64 arch_member_offset(const u8 *code, size_t size)
{
	u32 word = word_at(code, size, 0);

	return (word & 0xffc00000) == 0xf9400000 && field(word, 5, 5) != GPR_SP
		       ? field(word, 10, 12) * sizeof(u64)
		       : 0;
}
