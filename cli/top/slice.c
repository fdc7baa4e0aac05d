#include "cli/top/slice.h"

#include "cli/top/thread_table.h"
#include "lib/profile/access_filter.h"
#include "lib/profile/time_range.h"

struct slicer {
	struct profile *from;
	struct profile *to;
	struct access_filter *access_filter;
	u64 after_ns, until_ns;
	bool *kept; /* by thread */
};

void profile_copy_info(struct profile *to, const struct profile *from)
{
	to->period_ns = from->period_ns;
	to->grouping = from->grouping;
	to->value_type = from->value_type;
	to->host = profile_add_string(to, profile_string(from, from->host));
	to->target = profile_add_string(to, profile_string(from, from->target));
}

static bool is_within(const struct slicer *slicer, u64 time_ns)
{
	return time_ns > slicer->after_ns && time_ns <= slicer->until_ns;
}

static void copy_samples(struct slicer *slicer)
{
	for (size_t i = 0; i < slicer->from->samples.count; i++) {
		struct profile_sample sample = slicer->from->samples.items[i];

		if (slicer->kept[sample.thread] &&
		    sample_cut(slicer->from, &sample, slicer->after_ns, slicer->until_ns))
			access_filter_add_sample(slicer->access_filter, sample);
	}
}

static void copy_accounting(struct slicer *slicer)
{
	const struct profile *from = slicer->from;

	for (size_t i = 0; i < from->usage.count; i++)
		if (slicer->kept[from->usage.items[i].thread] &&
		    is_within(slicer, from->usage.items[i].time_ns))
			access_filter_add_usage(slicer->access_filter, from->usage.items[i]);
	for (size_t i = 0; i < from->usage_times.count; i++)
		if (from->usage_times.items[i] >= slicer->after_ns &&
		    from->usage_times.items[i] <= slicer->until_ns)
			profile_add_usage_time(slicer->to, from->usage_times.items[i]);
}

static void copy_idle_threads(struct slicer *slicer)
{
	CLEANUP(thread_table_release)
	struct thread_table thread_table = thread_table_make(slicer->from, slicer->until_ns);

	for (u32 id = 0; id < thread_table.entries.count; id++) {
		const struct thread_entry *entry = pool_at(&thread_table.entries, id);
		struct profile_usage idle = { .time_ns = slicer->to->start_ns,
					      .thread = entry->thread };

		if (!entry->thread || !slicer->kept[entry->thread] || entry->gone ||
		    entry->seen_ns > slicer->after_ns)
			continue;
		if (entry->accounted)
			access_filter_add_usage(slicer->access_filter, idle);
		else if (entry->seen_ns + THREAD_TIMEOUT_NS > slicer->to->end_ns)
			access_filter_add_thread(slicer->access_filter, entry->thread);
	}
}

struct profile *profile_slice(struct profile *profile, const struct slicing *slicing)
{
	struct profile *slice = profile_new();
	CLEANUP(access_filter_freep)
	struct access_filter *access_filter = access_filter_new(profile, slice, 0);
	AUTO_FREE bool *kept = xcalloc(profile->threads.count, sizeof(bool));
	struct time_range range = slicing->range;
	/* What lies a little beyond a recording's ends, by rounding, belongs to those ends. */
	struct slicer slicer = {
		.from = profile,
		.to = slice,
		.access_filter = access_filter,
		.after_ns = range.since_ns > profile->start_ns ? range.since_ns : 0,
		.until_ns = range.until_ns < profile->end_ns ? range.until_ns : UINT64_MAX,
		.kept = kept,
	};

	for (u32 id = 0; id < profile->threads.count; id++)
		kept[id] = !slicing->keeps ||
			   slicing->keeps(slicing->context, profile_thread(profile, id));
	profile_copy_info(slice, profile);
	slice->start_ns = range.since_ns;
	slice->end_ns = range.until_ns;
	slice->merge_samples = slicing->merge;
	copy_idle_threads(&slicer);
	copy_samples(&slicer);
	copy_accounting(&slicer);
	/* A view moves the samples, after which nothing can be merged into them. */
	pool_release(&slice->merged_samples);
	return slice;
}
