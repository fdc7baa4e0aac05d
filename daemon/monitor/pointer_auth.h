#pragma once
/* Pointer authentication on arm64. The size of the address space decides which bits it uses. */

#include "lib/base/base.h"

/* All but the bit that tells the kernel's addresses from the user's. */
#define WIDEST_USER_ADDRESS (~(1ULL << 55))

/* The bits of a return address that may hold its signature on this machine. */
static inline u64 arch_signature_bits(void)
{
	u64 address = WIDEST_USER_ADDRESS;

#ifdef __aarch64__
	/* xpaclri, by its number: a CPU without pointer authentication takes it for a nop. */
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
	return address ^ WIDEST_USER_ADDRESS;
}
