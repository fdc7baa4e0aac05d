/* A quick hash of words, for the tables that every sample passes. */
#pragma once

#include <sys/random.h>

#include "lib/base/io.h"

/* A secret start for hashes, so that no program can be built to collide. */
static inline u64 hash_new_seed(void)
{
	u64 seed;

	return getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0 ? now_ns() : seed;
}

/* The hash of what `hash` stands for, and then a word. Its high half is the better one. */
static inline u64 hash_word(u64 hash, u64 word)
{
	const u64 golden_ratio = 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ word) * golden_ratio;
	return (hash ^ hash >> 32) * golden_ratio;
}
