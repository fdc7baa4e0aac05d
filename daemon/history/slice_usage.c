#include "daemon/history/slice_usage.h"

#include <math.h>

void slice_usage_release(struct slice_usage *usage)
{
	free(usage->samples.items);
}

static int by_thread_and_time(const void *a, const void *b)
{
	const struct sample_time *left = a, *right = b;

	return COMPARE(left->tid, right->tid) ?: COMPARE(left->time_ns, right->time_ns);
}

/* How many of the sorted samples come before this one. */
static size_t count_before(const struct slice_usage *usage, u64 tid, u64 time_ns)
{
	size_t low = 0;

	for (size_t high = usage->samples.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (by_thread_and_time(&usage->samples.items[middle],
				       &(struct sample_time){ tid, time_ns }) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static u64 start_of(const struct profile *stored, const struct profile_usage *entry)
{
	size_t at = stored->usage_times.count;

	while (at && stored->usage_times.items[at - 1] + NS_PER_US >= entry->time_ns)
		at--;
	return at ? stored->usage_times.items[at - 1] : entry->time_ns - 1;
}

static double share_in_range(const struct slice_usage *usage, const struct profile *stored,
			     const struct profile_usage *entry)
{
	u64 start_ns = start_of(stored, entry), tid = profile_thread(stored, entry->thread)->tid;
	u64 from_ns = MAX(start_ns, usage->since_ns),
	    until_ns = MIN(entry->time_ns, usage->until_ns);

	if (from_ns >= until_ns)
		return 0;

	size_t all =
		tid ? count_before(usage, tid, entry->time_ns) - count_before(usage, tid, start_ns)
		    : 0;

	if (!all)
		return (double)(until_ns - from_ns) / (double)(entry->time_ns - start_ns);
	return (double)(count_before(usage, tid, until_ns) - count_before(usage, tid, from_ns)) /
	       (double)all;
}

static void scale(u64 *figure, double share)
{
	*figure = share < 1 ? (u64)round((double)*figure * share) : *figure;
}

void slice_usage_add(struct slice_usage *usage, const struct profile *stored, const bool *wanted,
		     struct access_filter *filter)
{
	AUTO_FREE struct profile_usage *sums = xcalloc(stored->threads.count, sizeof(*sums));

	VECTOR_SORT(&usage->samples, by_thread_and_time);
	/* Without the times, the entries only give threads their names. */
	for (size_t i = 0; stored->usage_times.count && i < stored->usage.count; i++) {
		struct profile_usage entry = stored->usage.items[i];
		double share = !wanted[entry.thread] ? 0
			       : usage->is_at_edge   ? share_in_range(usage, stored, &entry)
						     : 1;

		if (share <= 0)
			continue;
		scale(&entry.cpu_ns, share);
		scale(&entry.runqueue_ns, share);
		scale(&entry.voluntary_switches, share);
		scale(&entry.involuntary_switches, share);
		entry.gone &= entry.time_ns <= usage->until_ns;
		entry.time_ns = MIN(entry.time_ns, usage->until_ns) + usage->shift_ns;
		profile_usage_add(&sums[entry.thread], &entry);
	}
	for (u32 id = 0; id < stored->threads.count; id++) {
		sums[id].thread = id;
		if (sums[id].time_ns)
			access_filter_add_usage(filter, sums[id]);
	}
}
