/* Caches the unwind rules of recent frames. */
#pragma once

#include "bpf/stacks.h"
#include "bpf/unwind/step.h"

#define RULE_CACHE_BITS 14

/* Stands for RULE_RUNTIME. It has the kind SHORT_NONE, so it is no short rule. */
#define CACHED_RUNTIME_RULE (SHORT_KIND_MASK + 1)

/*
 * The short rules of recent frames, which spare a search in the table. A file's id is never given
 * to other code, so no entry goes stale. All CPUs write here, and `check` shows a torn entry.
 */
static struct cached_rule {
	__u64 check, rule;
} rule_cache[1 << RULE_CACHE_BITS];

INLINE struct cached_rule *cache_entry(__u64 frame)
{
	return &rule_cache[hash_more(0, frame) >> (64 - RULE_CACHE_BITS)];
}

INLINE __u64 cache_check(__u64 frame, __u64 rule)
{
	return frame ^ hash_more(hash_seed, rule);
}

/* Or NULL. The file must be ready. */
INLINE const struct unwind_rule *rule_in_table(const struct file_state *file, __u64 frame)
{
	__u32 number = file->table.arena;
	void *arena = file->table.pages ? bpf_map_lookup_elem(&arenas, &number) : NULL;

	return arena ? unwind_find_rule(arena, &file->table, frame_offset(frame)) : NULL;
}

GLOBAL int cache_rule(__u64 frame, const struct unwind_rule *rule)
{
	__u64 shortened =
		rule && rule->kind == RULE_RUNTIME ? CACHED_RUNTIME_RULE : shorten_rule(rule);

	if (shortened != SHORT_NONE)
		*cache_entry(frame) =
			(struct cached_rule){ cache_check(frame, shortened), shortened };
	return 0;
}

INLINE __u64 cached_rule(__u64 frame)
{
	volatile struct cached_rule *entry = cache_entry(frame);
	__u64 rule = entry->rule;

	return entry->check == cache_check(frame, rule) ? rule : SHORT_NONE;
}
