#include "cli/view/merge.h"

#include "cli/view/filter.h"
#include "cli/view/groups.h"
#include "lib/profile/references.h"

#define MAX_MERGED_POOLS 10000
#define OTHER_POOLS "[other threads]"

void merge_equal_rows(struct profile *profile)
{
	size_t samples = profile->samples.count, usage = profile->usage.count;
	bool count_stacks = profile->count_stacks;

	if (!profile->merge_samples)
		return;
	pool_release(&profile->merged_samples);
	pool_release(&profile->merged_usage);
	/* They are added in place, and have been counted. */
	profile->samples.count = profile->usage.count = 0;
	profile->count_stacks = false;
	for (size_t i = 0; i < samples; i++)
		profile_add_sample(profile, &profile->samples.items[i]);
	for (size_t i = 0; i < usage; i++)
		profile_add_usage(profile, &profile->usage.items[i]);
	profile->count_stacks = count_stacks;
}

/* Rows are roughly in time order, so a span is a run of them. A late one joins the current span. */
static void merge_close_samples(struct profile *profile, u64 span_ns)
{
	struct profile_sample *samples = profile->samples.items;
	AUTO_POOL struct pool keys = POOL_OF(u32[3]);
	size_t first = 0;
	u64 span = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample sample = samples[i];

		sample.attributes = profile_drop_details(profile, sample.attributes);
		if (sample.time_ns / span_ns > span) {
			span = sample.time_ns / span_ns;
			first += keys.count;
			pool_release(&keys);
		}

		u32 known = keys.count;
		u32 place = pool_intern(&keys,
					(u32[]){ sample.thread, sample.stack, sample.attributes });
		struct profile_sample *sum = &samples[first + place];

		if (place == known) {
			*sum = sample;
			continue;
		}
		sum->time_ns = MAX(sum->time_ns, sample.time_ns);
		sum->ns += sample.ns;
		sum->count += sample.count;
	}
	profile->samples.count = first + keys.count;
}

static void merge_close_entries(struct profile *profile, u64 span_ns)
{
	CLEANUP(profile_freep) struct profile *sums = profile_new();
	struct profile_usage *usage = profile->usage.items;
	size_t kept = 0;

	sums->merge_samples = true;
	for (size_t i = 0; i < profile->usage.count;) {
		u64 span = usage[i].time_ns / span_ns;

		while (i < profile->usage.count && usage[i].time_ns / span_ns <= span)
			profile_add_usage(sums, &usage[i++]);
		for (size_t j = 0; j < sums->usage.count; j++)
			usage[kept++] = sums->usage.items[j];
		sums->usage.count = 0;
		pool_release(&sums->merged_usage);
	}
	profile->usage.count = kept;
}

void merge_close_usage(struct profile *profile, u64 span_ns)
{
	size_t kept = 0;
	u64 *times = profile->usage_times.items;

	merge_close_entries(profile, span_ns);
	/* Usage is now up to date only at the last thread scan of each span. */
	for (size_t i = 0; i < profile->usage_times.count; i++)
		if (i + 1 == profile->usage_times.count ||
		    times[i] / span_ns != times[i + 1] / span_ns)
			times[kept++] = times[i];
	profile->usage_times.count = kept;
}

void merge_close_rows(struct profile *profile, u64 span_ns)
{
	merge_close_samples(profile, span_ns);
	merge_close_usage(profile, span_ns);
}

/* `ids` has a new id for each of the first threads, or 0 where it stays. */
static void move_rows(struct profile *profile, const id_list *ids)
{
	AUTO_POOL struct pool calls = profile->calls;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];

		sample->thread = ids->items[sample->thread] ?: sample->thread;
	}
	attributes_replace(profile, ATTRIBUTE_THREAD, ids->items);
	for (size_t i = 0; i < profile->usage.count; i++) {
		struct profile_usage *usage = &profile->usage.items[i];

		usage->thread = ids->items[usage->thread] ?: usage->thread;
	}
	profile->calls = POOL_KEYED(struct profile_calls, count);
	for (u32 i = 0; i < calls.count; i++) {
		const struct profile_calls *row = pool_at(&calls, i);

		profile_add_calls(profile, ids->items[row->thread] ?: row->thread, row->function,
				  row->count);
	}
}

static void move_merged_rows(struct merged_threads *merged, struct profile *profile)
{
	while (merged->into.count < profile->threads.count)
		VECTOR_PUSH(&merged->into, 0);
	move_rows(profile, &merged->into);
	merge_equal_rows(profile);
}

/* A thread under all its names. */
struct candidate {
	u64 start_ns, tid;
	double weight;
	bool selected, is_merged;
};

static int compare_candidates(const void *left, const void *right, void *candidates)
{
	const struct candidate *a = pool_at(candidates, *(const u32 *)left);
	const struct candidate *b = pool_at(candidates, *(const u32 *)right);

	return COMPARE(b->weight, a->weight) ?: COMPARE(a, b);
}

static size_t choose_least_busy(struct pool *candidates, bool selected, size_t most, size_t kept)
{
	AUTO_FREE u32 *order = xcalloc(candidates->count, sizeof(u32));
	size_t count = 0;

	for (u32 id = 0; id < candidates->count; id++)
		if (((struct candidate *)pool_at(candidates, id))->selected == selected)
			order[count++] = id;
	if (count <= most)
		return 0;
	qsort_r(order, count, sizeof(u32), compare_candidates, candidates);
	for (size_t i = kept; i < count; i++)
		((struct candidate *)pool_at(candidates, order[i]))->is_merged = true;
	return count - kept;
}

/* NULL for the threads that stand for others, and for wakers that are no threads. */
static struct candidate *candidate_of(struct pool *candidates, const struct merged_threads *merged,
				      const struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);

	if (!thread->tid || (id < merged->into.count && merged->into.items[id]))
		return NULL;
	return pool_get(candidates, (u64[]){ thread->start_ns, thread->tid });
}

static u32 add_stand_in(struct profile *profile, struct pool *known, u32 id, bool selected)
{
	const struct profile_thread *thread = profile_thread(profile, id);
	AUTO_FREE char *pool = pool_name(profile_string(profile, thread->name));
	struct profile_thread stand_in = {
		.start_ns = selected ? MERGED_THREAD_SELECTED : 0,
		.name = profile_add_string(profile, pool),
		.process = thread->process,
		.cgroup = thread->cgroup,
	};

	if (!stand_in.process ||
	    pool_intern(known, (u32[]){ stand_in.name, stand_in.process, stand_in.cgroup }) >=
		    MAX_MERGED_POOLS) {
		stand_in.name = stand_in.process = profile_add_string(profile, OTHER_POOLS);
		stand_in.cgroup = 0;
	}
	return profile_add_thread(profile, &stand_in);
}

void merge_threads(struct merged_threads *merged, struct profile *profile,
		   const struct view_options *options, size_t most, size_t kept)
{
	u32 count = profile->threads.count;

	if (count <= most)
		return;

	AUTO_POOL struct pool candidates = POOL_KEYED(struct candidate, weight);
	AUTO_POOL struct pool pools = POOL_OF(u32[3]);
	AUTO_FREE double *weights = xcalloc(count, sizeof(double));
	struct candidate *candidate;

	for (size_t i = 0; i < profile->samples.count; i++)
		weights[profile->samples.items[i].thread] +=
			sample_size(&profile->samples.items[i]);
	for (u32 id = 1; id < count; id++) {
		if (!(candidate = candidate_of(&candidates, merged, profile, id)))
			continue;
		candidate->weight += weights[id];
		candidate->selected |= thread_passes(options, profile, id);
	}
	merged->count += choose_least_busy(&candidates, true, most, kept);
	if (!choose_least_busy(&candidates, false, most, kept) && !merged->count &&
	    !merged->into.count)
		return;
	while (merged->into.count < count)
		VECTOR_PUSH(&merged->into, 0);
	for (u32 id = 1; id < count; id++)
		if ((candidate = candidate_of(&candidates, merged, profile, id)) &&
		    candidate->is_merged)
			merged->into.items[id] = add_stand_in(profile, &pools, id,
							      thread_passes(options, profile, id));
	move_merged_rows(merged, profile);
}

void merge_threads_finish(struct merged_threads *merged, struct profile *profile)
{
	if (!merged->into.count)
		return;
	move_merged_rows(merged, profile);

	AUTO_POOL struct pool old = profile->threads;
	AUTO_FREE u32 *kept = xcalloc(old.count, sizeof(u32));
	u32 *ids = merged->into.items;

	profile->threads = POOL_OF(struct profile_thread);
	for (u32 id = 0; id < old.count; id++)
		if (!ids[id])
			kept[id] = profile_add_thread(profile, pool_at(&old, id));
	for (u32 id = 0; id < old.count; id++)
		ids[id] = kept[ids[id] ?: id];
	move_rows(profile, &merged->into);
	merge_equal_rows(profile);
}
