#include "lib/elf/arch/arm64/encoding.h"
#include "lib/elf/arch/machine.h"

#define BR_X17 0xd61f0220

/* [bti c]; adrp x16, page; ldr x17, [x16, #rest]; add x16, x16, #rest; [autia1716]; br x17 */
#define MAX_STUB_SIZE (6L * INSTRUCTION_SIZE)

struct plt_stub arch_plt_stub(const u8 *code, size_t size, u64 address)
{
	size_t at = word_at(code, size, 0) == BTI_C ? INSTRUCTION_SIZE : 0;
	u32 adrp = word_at(code, size, at), ldr = word_at(code, size, at + INSTRUCTION_SIZE);

	if (is_adrp(adrp) && field(adrp, 0, 5) == 16 && matches(ldr, 0xffc003ff, 0xf9400211))
		for (size_t last = at; last < MAX_STUB_SIZE; last += INSTRUCTION_SIZE)
			if (word_at(code, size, last) == BR_X17)
				return (struct plt_stub){ page_of_adrp(adrp, address + at) +
								  field(ldr, 10, 12) * 8L,
							  address, last + INSTRUCTION_SIZE };
	return (struct plt_stub){ 0, address, INSTRUCTION_SIZE };
}
