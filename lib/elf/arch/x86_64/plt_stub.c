#include <string.h>

#include "lib/base/cursor.h"
#include "lib/elf/arch/machine.h"

static bool skip_bytes(struct cursor *in, const char *bytes, size_t size)
{
	if (cursor_left(in) < size || memcmp(in->at, bytes, size) != 0)
		return false;
	in->at += size;
	return true;
}

/* The slot of the stub "[endbr64] [bnd] jmp *slot(%rip)", or 0. */
static u64 slot_of_stub(const u8 *code, size_t size, u64 address)
{
	struct cursor in = cursor_on(code, size);

	skip_bytes(&in, "\xf3\x0f\x1e\xfa", 4);
	skip_bytes(&in, "\xf2", 1);
	if (!skip_bytes(&in, "\xff\x25", 2))
		return 0;

	s32 distance = (s32)cursor_fixed(&in, 4);

	return in.failed ? 0 : address + (in.at - code) + distance;
}

/* A stub takes 16 bytes, or 8 where it cannot be bound lazily. */
struct plt_stub arch_plt_stub(const u8 *code, size_t size, u64 address)
{
	bool is_short = size < PLT_ENTRY_SIZE || slot_of_stub(code + 8, size - 8, address + 8);

	return (struct plt_stub){ slot_of_stub(code, size, address), address,
				  is_short ? 8 : PLT_ENTRY_SIZE };
}
