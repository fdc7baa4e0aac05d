/*
 * Pools give each distinct value a dense id, in order of arrival, and never forget one. Hashes are
 * seeded at random, so input cannot be built to collide.
 */
#pragma once

#include "lib/base/alloc.h"

#define POOL_NONE UINT32_MAX

/* The hash index of a pool. */
struct pool_index {
	u64 *slots; /* the hash's low half above id + 1; 0 is free */
	u32 mask;
};

/* Items of one size, whose first `key_size` bytes, free of padding, tell them apart. */
struct pool {
	void *items;
	u32 count;
	u32 key_size, item_size;
	size_t capacity;
	struct pool_index index;
};

/* An empty pool of whole values of `type`. */
#define POOL_OF(type) ((struct pool){ .key_size = sizeof(type), .item_size = sizeof(type) })

/* An empty pool of `type`, keyed by the members before `first_value`: a map. */
#define POOL_KEYED(type, first_value)                                                              \
	((struct pool){ .key_size = offsetof(type, first_value), .item_size = sizeof(type) })

/* Frees the items; the pool is then empty and can be used again. */
void pool_release(struct pool *pool);
#define AUTO_POOL CLEANUP(pool_release)

/* The id of the item with this key. A new one is zero after its key. May move the items. */
u32 pool_intern(struct pool *pool, const void *key);

/* The id of a new item for the caller to fill, which no look-up will find. May move the items. */
static inline u32 pool_append(struct pool *pool)
{
	if (pool->count == pool->capacity)
		pool->items = grow_array(pool->items, &pool->capacity, (size_t)pool->count + 1,
					 pool->item_size);
	return pool->count++;
}

/* The id of the item with this key, or POOL_NONE. */
u32 pool_find(const struct pool *pool, const void *key);

/* The item with this id, until the next pool_intern(). */
static inline void *pool_at(const struct pool *pool, u32 id)
{
	return (char *)pool->items + (size_t)id * pool->item_size;
}

/* pool_intern(), but returns the item. */
static inline void *pool_get(struct pool *pool, const void *key)
{
	return pool_at(pool, pool_intern(pool, key));
}

/* About how many bytes the items and their index take. */
static inline size_t pool_memory(const struct pool *pool)
{
	return (size_t)pool->count * pool->item_size + (size_t)pool->index.mask * sizeof(u64);
}

/* Strings, which stay where they are; all zero is an empty pool. */
struct string_pool {
	VECTOR(char *) strings;
	size_t bytes;
	struct pool_index index;
};

/* Frees the strings; the pool is then empty and can be used again. */
void string_pool_release(struct string_pool *pool);

/* The id of the `length` bytes at `text`, which end early at a NUL. */
u32 string_pool_intern(struct string_pool *pool, const char *text, size_t length);

/* The id of a string, or POOL_NONE. */
u32 string_pool_find(const struct string_pool *pool, const char *text);
