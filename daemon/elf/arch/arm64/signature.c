/* Pointer authentication. How many bits it takes depends on the kernel's size of address space. */
#include "daemon/elf/arch/arch.h"

/* All but the bit that tells the kernel's addresses from the user's. */
#define WIDEST_USER_ADDRESS (~(1ULL << 55))

u64 arch_signature_bits(void)
{
	u64 address = WIDEST_USER_ADDRESS;

#ifdef __aarch64__ /* check_rules and the linter compile this for other machines too */
	/* xpaclri, by its number: a CPU without pointer authentication takes it for a nop. */
	__asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
#endif
	return address ^ WIDEST_USER_ADDRESS;
}
