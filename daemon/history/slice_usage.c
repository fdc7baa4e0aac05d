#include "daemon/history/slice_usage.h"

/* Fewer samples say less about when a thread ran than its entry's times do. */
#define LEAST_SAMPLES 3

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

/* The range's shares of an entry: of its time, and of its thread's samples if it has any. */
struct shares {
	double time, samples;
};

static struct shares shares_in_range(const struct slice_usage *usage, const struct profile *stored,
				     const struct profile_usage *entry)
{
	u64 start_ns = entry->time_ns - MAX(entry->span_ns, 1),
	    tid = profile_thread(stored, entry->thread)->tid;
	u64 from_ns = MAX(start_ns, usage->since_ns),
	    until_ns = MIN(entry->time_ns, usage->until_ns);

	if (!usage->is_at_edge || from_ns >= until_ns)
		return (struct shares){ !usage->is_at_edge, !usage->is_at_edge };

	double time = (double)(until_ns - from_ns) / (double)(entry->time_ns - start_ns);
	size_t all =
		tid ? count_before(usage, tid, entry->time_ns) - count_before(usage, tid, start_ns)
		    : 0;
	size_t inside = count_before(usage, tid, until_ns) - count_before(usage, tid, from_ns);

	return (struct shares){ time, all >= LEAST_SAMPLES ? (double)inside / (double)all : time };
}

void slice_usage_add(struct slice_usage *usage, const struct profile *stored, const bool *wanted,
		     struct access_filter *filter)
{
	AUTO_FREE struct profile_usage *sums = xcalloc(stored->threads.count, sizeof(*sums));

	VECTOR_SORT(&usage->samples, by_thread_and_time);
	/* Without the times, the entries only give threads their names. */
	for (size_t i = 0; stored->usage_times.count && i < stored->usage.count; i++) {
		struct profile_usage entry = stored->usage.items[i];
		struct shares shares = wanted[entry.thread] ? shares_in_range(usage, stored, &entry)
							    : (struct shares){};

		if (shares.time <= 0)
			continue;
		profile_usage_scale(&entry, shares.samples, shares.time);
		entry.span_ns = 0;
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
