#include "cli/formats/html/lanes.h"

static void list_lanes(struct lanes *lanes, const struct view *view)
{
	AUTO_POOL struct pool known = POOL_OF(u32);

	for (u32 id = 0; id < view->profile->threads.count; id++) {
		if (!view->threads[id].selected)
			continue;
		lanes->of_threads[id] = pool_intern(&known, &view->threads[id].latest);
		if (lanes->of_threads[id] == lanes->list.count)
			VECTOR_PUSH(&lanes->list,
				    (struct lane){ .thread = view->threads[id].latest });
	}
}

static int compare_times(const void *left, const void *right, void *context)
{
	const struct profile_sample *samples = context;
	u32 a = *(const u32 *)left, b = *(const u32 *)right;

	return COMPARE(samples[a].time_ns, samples[b].time_ns);
}

static void distribute_samples(struct lanes *lanes, const struct profile *profile)
{
	struct profile_sample *samples = profile->samples.items;
	struct lane *list = lanes->list.items;

	for (size_t i = 0; i < profile->samples.count; i++)
		list[lanes->of_threads[samples[i].thread]].count++;
	for (size_t i = 0, at = 0; i < lanes->list.count; i++) {
		list[i].samples = lanes->samples + at;
		at += list[i].count;
		list[i].count = 0;
	}
	for (u32 i = 0; i < profile->samples.count; i++) {
		struct lane *lane = &list[lanes->of_threads[samples[i].thread]];

		lane->samples[lane->count++] = i;
	}
	for (size_t i = 0; i < lanes->list.count; i++)
		qsort_r(list[i].samples, list[i].count, sizeof(u32), compare_times, samples);
}

/* The recording's own span, widened to any sample that lies outside it. */
static void span_axis(struct lanes *lanes, const struct profile *profile)
{
	u64 first = UINT64_MAX, last = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		u64 time_ns = profile->samples.items[i].time_ns;

		first = time_ns ? MIN(first, time_ns) : first;
		last = MAX(last, time_ns);
	}
	if (!last && (profile->samples.count || !profile->start_ns))
		return;
	lanes->start_ns = MIN(first, profile->start_ns ?: first);
	lanes->end_ns = MAX(MAX(last, profile->end_ns), lanes->start_ns);
}

struct lanes lanes_make(const struct view *view)
{
	struct lanes lanes = {
		.of_threads = xcalloc(view->profile->threads.count, sizeof(u32)),
		.samples = xcalloc(view->profile->samples.count + 1, sizeof(u32)),
	};

	list_lanes(&lanes, view);
	if (lanes.list.count)
		distribute_samples(&lanes, view->profile);
	span_axis(&lanes, view->profile);
	return lanes;
}

void lanes_release(struct lanes *lanes)
{
	free(lanes->list.items);
	free(lanes->of_threads);
	free(lanes->samples);
}
