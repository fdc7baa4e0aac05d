/* The sequences that linkers, C libraries and Go write for x86-64. */
#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/base/cursor.h"

#define NOP 0x90
#define PLT_JUMP_SIZE 6

size_t arch_signal_trampoline_size(const u8 *code, size_t size)
{
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	static const u8 trampoline[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };

	if (size < sizeof(trampoline) || memcmp(code, trampoline, sizeof(trampoline)) != 0)
		return 0;
	return sizeof(trampoline);
}

bool arch_has_byte_to_spare(const u8 *code, size_t offset)
{
	return offset && code[offset - 1] == NOP;
}

/* It is the first address that makecontext() takes. */
u64 arch_context_start(const u8 *code, size_t size, u64 address)
{
	struct instruction instruction;

	for (size_t at = 0;
	     at < size && arch_run_instruction(code + at, size - at, NULL, &instruction);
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

bool arch_is_plt_entry(const u8 *plt, size_t size, size_t offset)
{
	size_t into_entry = offset % PLT_ENTRY_SIZE, entry = offset - into_entry;
	/* jmp *slot(%rip); push $number. The first call of such a stub continues at the push. */
	bool is_lazy = size - entry > PLT_JUMP_SIZE && plt[entry] == 0xff &&
		       plt[entry + 1] == 0x25 && plt[entry + PLT_JUMP_SIZE] == 0x68;

	/* The first entry is the one that the others jump to, with a number pushed. */
	return is_lazy ? into_entry == PLT_JUMP_SIZE : entry && !into_entry;
}

/* A frame begins with the saved frame pointer. */
struct unwind_rule arch_go_rule(struct go_frame frame)
{
	bool is_chained = frame.switches_stack && frame.size;
	struct unwind_rule rule = {
		.kind = RULE_OFFSET,
		.cfa_register = is_chained ? GPR_FP : GPR_SP,
		.cfa_offset = is_chained ? 16 : (s32)frame.size + 8,
		.place[SLOT_RETURN] = PLACE_AT_CFA,
		.offset[SLOT_RETURN] = -8,
	};

	if (frame.size) {
		rule.place[SLOT_FP] = PLACE_AT_CFA;
		rule.offset[SLOT_FP] = -16;
	}
	return rule;
}

/* mov or add offset(%rN), %rT: REX.W, the opcode, a ModRM without an index, and the offset. */
u64 arch_member_offset(const u8 *code, size_t size)
{
	struct cursor in = { .at = code, .end = code + size };
	u8 prefix = cursor_byte(&in), opcode = cursor_byte(&in), modrm = cursor_byte(&in);

	if ((prefix & 0xf8) != 0x48 || (opcode != 0x8b && opcode != 0x03) || (modrm & 7) == 4)
		return 0;
	return modrm >> 6 == 1 ? cursor_byte(&in) : modrm >> 6 == 2 ? cursor_fixed(&in, 4) : 0;
}
