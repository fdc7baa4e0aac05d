#include "cli/view/idle/time_index.h"

#include "lib/base/sort.h"

void time_index_sort(struct time_index *index, u32 key_count)
{
	sort_by_number(index->entries.items, index->entries.count, sizeof(struct time_entry),
		       offsetof(struct time_entry, sample));
	index->first = xcalloc((size_t)key_count + 1, sizeof(u32));
	for (size_t i = 0; i < index->entries.count; i++)
		index->first[index->entries.items[i].key + 1]++;
	for (u32 key = 0; key < key_count; key++)
		index->first[key + 1] += index->first[key];
}

void time_index_release(struct time_index *index)
{
	free(index->entries.items);
	free(index->first);
	*index = (struct time_index){};
}

u32 time_index_find(const struct time_index *index, u32 key, u64 time_ns)
{
	u32 low = index->first[key], high = index->first[key + 1];

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (index->entries.items[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

u64 *time_index_weights(const struct time_index *index, const struct profile *profile)
{
	u64 *before = xcalloc(index->entries.count + 1, sizeof(u64));

	for (size_t i = 0; i < index->entries.count; i++)
		before[i + 1] =
			before[i] + profile->samples.items[index->entries.items[i].sample].ns;
	return before;
}

u32 time_index_pick(const struct time_index *index, const u64 *weight_before, u32 low, u32 end,
		    double part)
{
	if (low >= end)
		return POOL_NONE;

	u64 weight = weight_before[low] +
		     (u64)(part * (double)(weight_before[end] - weight_before[low]));

	for (u32 high = end - 1; low < high;) {
		u32 middle = low + (high - low) / 2;

		if (weight_before[middle + 1] <= weight)
			low = middle + 1;
		else
			high = middle;
	}
	return index->entries.items[low].sample;
}
