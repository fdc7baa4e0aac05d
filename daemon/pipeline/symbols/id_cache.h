/* Remembers an id for each of many words. Unlike in a pool, a look-up touches one cache line. */
#pragma once

#include "daemon/base/hash.h"

struct id_slot {
	u64 key;
	u32 id; /* 0 in a free slot */
};

/* All zero is an empty one. */
struct id_cache {
	struct id_slot *slots;
	u32 mask, count;
	u64 seed;
};

/* Forgets all; the cache can be used again. */
void id_cache_release(struct id_cache *cache);

/* Sets the id for a key. An id of 0 is not kept. */
void id_cache_add(struct id_cache *cache, u64 key, u32 id);

/* The slot that has a key, or else the free one for it, in a cache that is not empty. */
static inline struct id_slot *id_cache_slot(const struct id_cache *cache, u64 key)
{
	for (u32 at = hash_word(cache->seed, key) >> 32;; at++) {
		struct id_slot *slot = &cache->slots[at & cache->mask];

		if (slot->key == key || !slot->id)
			return slot;
	}
}

/* The id for a key, or 0. */
static inline u32 id_cache_find(const struct id_cache *cache, u64 key)
{
	return cache->slots ? id_cache_slot(cache, key)->id : 0;
}

/* Starts to fetch the memory that a look-up of the key will wait for. */
static inline void id_cache_prefetch(const struct id_cache *cache, u64 key)
{
	if (cache->slots)
		__builtin_prefetch(&cache->slots[hash_word(cache->seed, key) >> 32 & cache->mask]);
}

/* How many bytes it takes. */
static inline size_t id_cache_memory(const struct id_cache *cache)
{
	return cache->slots ? ((size_t)cache->mask + 1) * sizeof(struct id_slot) : 0;
}
