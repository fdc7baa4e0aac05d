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

/* 0 if there is none. */
INLINE __u64 cached_name(__u64 identity)
{
	volatile struct cached_name *entry = name_cache_entry(identity);
	__u64 value = entry->value;

	return entry->check == hash_more(identity, value) ? value : 0;
}

INLINE void cache_name(__u64 identity, __u64 value)
{
	*name_cache_entry(identity) = (struct cached_name){ hash_more(identity, value), value };
}
