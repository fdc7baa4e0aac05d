/* The registers that a walk follows, by their DWARF numbers. */
#pragma once

#if defined(__TARGET_ARCH_x86)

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

/* The column that stands for the pc in an expression. */
#define ARCH_PC_COLUMN 16

/* The frame pointer points at the top of its frame, less the 16 bytes of the record there. */
#define ARCH_RECORD_ENDS_FRAME 1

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

#define ARCH_IS_LINK_FRAME(address) 0

#elif defined(__TARGET_ARCH_arm64)

enum arch_register {
	GPR_FP = 29,
	GPR_LINK,
	GPR_SP,
	GPR_COUNT,
};

#define ARCH_RETURN_COLUMN GPR_LINK
#define ARCH_PC_COLUMN 32

/* gcc puts the record at the bottom of a frame, and clang near the top. */
#define ARCH_RECORD_ENDS_FRAME 0

/* Return addresses may carry a signature in their upper bits. */
#define ARCH_SIGNS_RETURNS

/* A byte for each slot: sp, x29, and x19 to x23. No compiler keeps a frame in the others. */
#define ARCH_SLOT_REGISTER(slot) ((__u32)(0x17161514131d1f1eULL >> (slot)*8) & 31)

/* Go keeps the frame pointer below the stack pointer. */
#define ARCH_RED_ZONE 16

#define ARCH_SIGNAL_REGISTER(reg) (312 + (reg)*8ULL)
#define ARCH_SIGNAL_PC 568
#define ARCH_SIGNAL_STACK 144

/*
 * A kernel frame in mid-instruction is from the link register. It is the caller of the innermost
 * function, unless it lies in that function itself.
 */
#define ARCH_IS_LINK_FRAME(address) ((address) % 4 != 0)

#else
#error "thprof is for x86-64 and arm64"
#endif

/* Of the stack pointer before a call, and of a function that has padding before it. */
#define CALL_ALIGNMENT 16
#define FUNCTION_ALIGNMENT 16

/* A bit for each register. */
#define GPR_ALL ((__u32)((1ULL << GPR_COUNT) - 1))
