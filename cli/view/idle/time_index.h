/* Samples in time order under small keys, such as threads, for look-ups by time. */
#pragma once

#include "lib/profile/profile.h"

/* It is sorted as one number, made of its first two members. */
struct time_entry {
	u64 time_ns;
	u32 key;
	u32 sample;
};

/* All zero is an empty one. Push its entries, then call time_index_sort(). */
struct time_index {
	VECTOR(struct time_entry) entries;
	u32 *first; /* by key, and one more: where its entries begin */
};

/* Makes it ready for look-ups. All keys are below `key_count`. */
void time_index_sort(struct time_index *index, u32 key_count);

void time_index_release(struct time_index *index);

/* The place of the key's first entry at or after a time; first[key + 1] if there is none. */
u32 time_index_find(const struct time_index *index, u32 key, u64 time_ns);

/* By place, and one more: the time of the samples before it. To be freed. */
u64 *time_index_weights(const struct time_index *index, const struct profile *profile);

/* The sample at a part of the weight of those from place `low` up to `end`; POOL_NONE if none is.
 */
u32 time_index_pick(const struct time_index *index, const u64 *weight_before, u32 low, u32 end,
		    double part);
