/* cmocka with the headers that it needs, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/base/base.h"

#define TEST(name) static void name(UNUSED void **state)

/* SplitMix64: the same sequence from the same seed on every machine. */
static inline u64 random_next(u64 *seed)
{
	u64 value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

/* A number from 0 to limit - 1. */
static inline u64 random_below(u64 *seed, u64 limit)
{
	return random_next(seed) % limit;
}

/* A number of any length in bits, each about as likely. */
static inline u64 random_magnitude(u64 *seed)
{
	u64 value = random_next(seed);

	return value >> random_below(seed, 64);
}
