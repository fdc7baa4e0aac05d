/* The registers that a walk follows, by their DWARF numbers. */
#pragma once

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)

enum arch_register {
	GPR_AX,
	GPR_DX,
	GPR_CX,
	GPR_BX,
	GPR_SI,
	GPR_DI,
	GPR_FP,
	GPR_SP,
	GPR_R8,
	GPR_R9,
	GPR_R10,
	GPR_R11,
	GPR_R12,
	GPR_R13,
	GPR_R14,
	GPR_R15,
	GPR_COUNT, /* a power of two */
};

#define ARCH_RETURN_COLUMN 16

/* The registers that a rule restores, a nibble for each slot after SLOT_RETURN. */
#define ARCH_SLOT_REGISTER(slot) ((0xfedc3670U >> (slot)*4) & 15)

/* A leaf may use this much below its stack pointer, and an epilogue leaves saved registers there.
 */
#define ARCH_RED_ZONE 128

/* Where a register, and the pc, lie above the stack pointer of the signal trampoline. */
#define ARCH_SIGNAL_REGISTER(reg) (40 + ((0x76543210fa89becdULL >> (reg)*4) & 15) * 8)
#define ARCH_SIGNAL_PC 168
/* Where the description of the alternate stack lies there. */
#define ARCH_SIGNAL_STACK 16

#else
#error "thprof does not support this architecture"
#endif
