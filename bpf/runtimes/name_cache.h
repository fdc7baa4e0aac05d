/*
 * Remembers the key of a function's blob, so that a sample need not read and hash all its names.
 * The caller vouches for `identity`: a hash that no other function of the program has, now or
 * later.
 */
#pragma once

#include "bpf/runtimes/programs.h"

#define NAME_CACHE_BITS 13

/* All CPUs write here, and `check` shows a torn entry. */
static struct cached_name {
	__u64 check, value;
} name_cache[1 << NAME_CACHE_BITS];

/* What a walk's identities must be hashed from. It changes when the daemon forgets its blobs. */
GLOBAL __u64 name_cache_seed(struct unwinder *unwinder)
{
	if (!blob_map[BLOB_EPOCH])
		blob_map[BLOB_EPOCH] = bpf_ktime_get_ns();
	return hash_more(program_id(unwinder), blob_map[BLOB_EPOCH]);
}

INLINE struct cached_name *name_cache_entry(__u64 identity)
{
	return &name_cache[hash_more(0, identity) >> (64 - NAME_CACHE_BITS)];
}

/*
 * The entry for an object of at least 128 bytes, in place of that for its identity. Neighbours in
 * the program's memory then share the cache's lines and pages. Each 64 KiB start at a random entry,
 * so that arenas with the same alignment do not collide.
 */
INLINE struct cached_name *name_cache_entry_at(__u64 seed, __u64 address)
{
	__u64 first = hash_more(seed, address >> 16) >> (64 - NAME_CACHE_BITS);

	return &name_cache[(first + address / 128) % (1 << NAME_CACHE_BITS)];
}

/* 0 if there is none. */
INLINE __u64 name_in_entry(const volatile struct cached_name *entry, __u64 identity)
{
	__u64 value = entry->value;

	return entry->check == hash_more(identity, value) ? value : 0;
}

INLINE void set_name_entry(struct cached_name *entry, __u64 identity, __u64 value)
{
	*entry = (struct cached_name){ hash_more(identity, value), value };
}

INLINE __u64 cached_name(__u64 identity)
{
	return name_in_entry(name_cache_entry(identity), identity);
}

INLINE void cache_name(__u64 identity, __u64 value)
{
	set_name_entry(name_cache_entry(identity), identity, value);
}
