#include "lib/base/pool.h"

#include <string.h>
#include <sys/auxv.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static u64 seed;

__attribute__((constructor)) static void choose_seed(void)
{
	seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

static u32 hash_bytes(const void *data, size_t size)
{
	return (u32)XXH3_64bits_withSeed(data, size, seed);
}

/* Steps *at through the slots that hold this hash and returns their ids, then POOL_NONE. */
static u32 index_next(const struct pool_index *index, u32 hash, u32 *at)
{
	while (index->slots) {
		u64 slot = index->slots[(*at)++ & index->mask];

		if (!slot)
			break;
		if (slot >> 32 == hash)
			return (u32)slot - 1;
	}
	return POOL_NONE;
}

static void index_place(struct pool_index *index, u64 slot)
{
	u32 at = slot >> 32;

	while (index->slots[at & index->mask])
		at++;
	index->slots[at & index->mask] = slot;
}

static void index_add(struct pool_index *index, u32 hash, u32 id)
{
	if (!index->slots || id >= index->mask - index->mask / 4) {
		struct pool_index old = *index;

		index->mask = old.slots ? old.mask * 2 + 1 : 15;
		index->slots = xcalloc((size_t)index->mask + 1, sizeof(u64));
		for (size_t i = 0; old.slots && i <= old.mask; i++)
			if (old.slots[i])
				index_place(index, old.slots[i]);
		free(old.slots);
	}
	index_place(index, (u64)hash << 32 | (id + 1));
}

void pool_release(struct pool *pool)
{
	free(pool->items);
	free(pool->index.slots);
	*pool = (struct pool){ .key_size = pool->key_size, .item_size = pool->item_size };
}

static u32 find_hashed(const struct pool *pool, const void *key, u32 hash)
{
	u32 at = hash, id;

	do
		id = index_next(&pool->index, hash, &at);
	while (id != POOL_NONE && memcmp(pool_at(pool, id), key, pool->key_size) != 0);
	return id;
}

u32 pool_find(const struct pool *pool, const void *key)
{
	return find_hashed(pool, key, hash_bytes(key, pool->key_size));
}

u32 pool_intern(struct pool *pool, const void *key)
{
	u32 hash = hash_bytes(key, pool->key_size), id = find_hashed(pool, key, hash);

	if (id != POOL_NONE)
		return id;
	id = pool_append(pool);
	memcpy(pool_at(pool, id), key, pool->key_size);
	memset((char *)pool_at(pool, id) + pool->key_size, 0, pool->item_size - pool->key_size);
	index_add(&pool->index, hash, id);
	return id;
}

void string_pool_release(struct string_pool *pool)
{
	for (size_t i = 0; i < pool->strings.count; i++)
		free(pool->strings.items[i]);
	free(pool->strings.items);
	free(pool->index.slots);
	*pool = (struct string_pool){};
}

static u32 find_string(const struct string_pool *pool, const char *text, size_t length, u32 hash)
{
	u32 at = hash, id;

	while ((id = index_next(&pool->index, hash, &at)) != POOL_NONE) {
		const char *known = pool->strings.items[id];

		if (strncmp(known, text, length) == 0 && known[length] == '\0')
			break;
	}
	return id;
}

u32 string_pool_find(const struct string_pool *pool, const char *text)
{
	size_t length = strlen(text);

	return find_string(pool, text, length, hash_bytes(text, length));
}

u32 string_pool_intern(struct string_pool *pool, const char *text, size_t length)
{
	length = strnlen(text, length);

	u32 hash = hash_bytes(text, length), id = find_string(pool, text, length, hash);

	if (id != POOL_NONE)
		return id;
	id = pool->strings.count;
	VECTOR_PUSH(&pool->strings, allocated(strndup(text, length)));
	pool->bytes += length + 1;
	index_add(&pool->index, hash, id);
	return id;
}
