/* The fields of an A64 instruction, and the few instructions that are known by their whole word. */
#pragma once

#include <string.h>

#include "lib/base/base.h"

#define INSTRUCTION_SIZE 4

#define NOP 0xd503201f
#define BTI_C 0xd503245f
#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f
#define SVC_0 0xd4000001

/* The instruction at an offset or, past the end, 0, which is an undefined one. */
static inline u32 word_at(const u8 *code, size_t size, size_t offset)
{
	u32 word = 0;

	if (offset <= size && size - offset >= sizeof(word))
		memcpy(&word, code + offset, sizeof(word));
	return word;
}

static inline u32 field(u32 word, int lowest, int width)
{
	return word >> lowest & ((1U << width) - 1);
}

static inline s64 signed_field(u32 word, int lowest, int width)
{
	s64 sign = 1LL << (width - 1);

	return (field(word, lowest, width) ^ sign) - sign;
}

static inline bool matches(u32 word, u32 mask, u32 value)
{
	return (word & mask) == value;
}

#define ADRP_PAGE 4096

static inline bool is_adrp(u32 word)
{
	return matches(word, 0x9f000000, 0x90000000);
}

static inline u64 page_of_adrp(u32 word, u64 address)
{
	return (address / ADRP_PAGE + signed_field(word, 5, 19) * 4 + field(word, 29, 2)) *
	       ADRP_PAGE;
}
