/* Tells the return address of an indirect call from other words, by the code before it. */
#pragma once

#include "bpf/unwind/stack_window.h"

#ifdef __TARGET_ARCH_x86

#define INDIRECT_OPCODE 0xff
#define CALL_REGISTER 0xd0 /* these ModRM bytes have a register in their lowest 3 bits */
#define CALL_MEMORY 0x10
#define CALL_MEMORY_8 0x50
#define CALL_MEMORY_32 0x90
#define CALL_MEMORY_RIP 0x15
#define CALL_INDEXED_8 0x54
#define ANY_REGISTER 7

/* Whether a word of code ends in such a call of `length` bytes. It has no branch to verify. */
INLINE __u64 ends_in_form(__u64 code, int length, __u64 modrm, __u64 free_bits)
{
	__u64 difference = ((code >> (64 - 8 * length)) ^ (modrm << 8 | INDIRECT_OPCODE)) &
			   (0xffff ^ free_bits << 8);

	OPAQUE(difference);
	return (difference - 1) >> 63;
}

INLINE bool ends_in_indirect_call(__u64 code)
{
	return ends_in_form(code, 2, CALL_REGISTER, ANY_REGISTER) |
	       ends_in_form(code, 2, CALL_MEMORY, ANY_REGISTER) |
	       ends_in_form(code, 3, CALL_MEMORY_8, ANY_REGISTER) |
	       ends_in_form(code, 4, CALL_INDEXED_8, 0) |
	       ends_in_form(code, 6, CALL_MEMORY_32, ANY_REGISTER) |
	       ends_in_form(code, 6, CALL_MEMORY_RIP, 0);
}

#else

#define BLR 0xd63f0000
#define BLR_MASK 0xfffffc1f

INLINE bool ends_in_indirect_call(__u64 code)
{
	return (code >> 32 & BLR_MASK) == BLR;
}

#endif

GLOBAL int unwind_may_follow_indirect_call(struct unwinder *unwinder, __u64 address)
{
	__u64 code;

	return unwinder && unwind_read(unwinder, address - sizeof(code), &code) &&
	       ends_in_indirect_call(code);
}
