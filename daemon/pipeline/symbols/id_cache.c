#include "daemon/pipeline/symbols/id_cache.h"

#include "lib/base/alloc.h"

#define FIRST_SLOTS 64

void id_cache_release(struct id_cache *cache)
{
	free(cache->slots);
	*cache = (struct id_cache){};
}

static void grow(struct id_cache *cache)
{
	struct id_cache old = *cache;

	cache->seed = old.slots ? old.seed : hash_new_seed();
	cache->mask = old.slots ? old.mask * 2 + 1 : FIRST_SLOTS - 1;
	cache->slots = xcalloc((size_t)cache->mask + 1, sizeof(struct id_slot));
	for (size_t i = 0; old.slots && i <= old.mask; i++)
		if (old.slots[i].id)
			*id_cache_slot(cache, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void id_cache_add(struct id_cache *cache, u64 key, u32 id)
{
	if (!id)
		return;
	if (cache->count >= cache->mask - cache->mask / 4)
		grow(cache);

	struct id_slot *slot = id_cache_slot(cache, key);

	cache->count += !slot->id;
	*slot = (struct id_slot){ key, id };
}
