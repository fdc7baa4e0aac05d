#include "daemon/history/thinning/kept_rows.h"

#include <string.h>

#include "lib/profile/incidents.h"
#include "lib/profile/long_waits.h"

/* The length of a wait is known to about a second, so this has every wait of 2 s. */
#define KEPT_WAIT_NS (1500 * NS_PER_MS)

/* However small the file is to be. */
#define LEAST_KEPT_WAITS 256
#define LEAST_KEPT_THREADS 64

static bool is_exact(const struct profile *profile, const struct profile_sample *wait)
{
	return !sample_get(profile, wait, ATTR_LENGTH);
}

int rows_by_time(const void *a, const void *b)
{
	return COMPARE(((const struct profile_sample *)a)->time_ns,
		       ((const struct profile_sample *)b)->time_ns);
}

void join_pieces(struct profile *profile)
{
	size_t samples = profile->samples.count, kept = 0;
	CLEANUP(long_waits_freep) struct long_waits *joiner = long_waits_new(profile);

	VECTOR_SORT(&profile->waits, rows_by_time);
	for (size_t i = 0; i < profile->waits.count; i++) {
		struct profile_sample wait = profile->waits.items[i];

		if (is_exact(profile, &wait))
			long_waits_add(joiner, &wait);
		else
			profile->waits.items[kept++] = wait;
	}
	long_waits_finish(joiner);
	profile->waits.count = kept;
	for (size_t i = samples; i < profile->samples.count; i++)
		VECTOR_PUSH(&profile->waits, profile->samples.items[i]);
	profile->samples.count = samples;
	VECTOR_SORT(&profile->waits, rows_by_time);
}

static bool is_during_a_stall(const struct profile *profile, const struct profile_sample *wait)
{
	u32 process = profile_thread(profile, wait->thread)->process;

	for (size_t i = 0; i < profile->incidents.count; i++) {
		const struct profile_incident *incident = &profile->incidents.items[i];

		if (incident->kind == INCIDENT_STALL && incident_start(incident) < wait->time_ns &&
		    wait->time_ns - wait->ns < incident->example.time_ns &&
		    profile_thread(profile, incident->example.thread)->process == process)
			return true;
	}
	return false;
}

/* The higher, the more it deserves to stay whole; 0 for a short one. */
static u64 rank_of(const struct profile *profile, const struct profile_sample *wait)
{
	if (!is_exact(profile, wait))
		return 0;
	/* The rest of such a wait is in another file. */
	if (!sample_get(profile, wait, ATTR_WAKER) || wait->time_ns - wait->ns <= profile->start_ns)
		return UINT64_MAX;
	if (wait->ns < KEPT_WAIT_NS)
		return 0;
	if (is_during_a_stall(profile, wait))
		return UINT64_MAX;
	return wait->ns +
	       (wait_is_never_for_work(profile, wait) ||
				sample_get(profile, wait, ATTR_DIRECTION) == DIRECTION_REPLY
			? INT64_MAX
			: 0);
}

static int highest_first(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)b, *(const u64 *)a);
}

/* The highest rank that is not among the first `most`, or 0. */
static u64 find_cut(const u64 *ranks, size_t count, size_t most)
{
	if (count <= most)
		return 0;

	AUTO_FREE u64 *sorted = memcpy(xcalloc(count, sizeof(u64)), ranks, count * sizeof(u64));

	qsort(sorted, count, sizeof(u64), highest_first);
	return sorted[most];
}

bool *choose_kept_waits(const struct profile *profile, size_t most)
{
	size_t count = profile->waits.count, fixed = 0;
	AUTO_FREE u64 *ranks = xcalloc(count, sizeof(u64));
	bool *is_kept = xcalloc(count, sizeof(bool));

	for (size_t i = 0; i < count; i++) {
		ranks[i] = rank_of(profile, &profile->waits.items[i]);
		fixed += ranks[i] == UINT64_MAX;
	}

	u64 cut = find_cut(ranks, count, fixed + MAX(most, LEAST_KEPT_WAITS));

	for (size_t i = 0; i < count; i++)
		is_kept[i] = ranks[i] > cut;
	return is_kept;
}

u32 *fold_minor_threads(struct profile *profile, size_t most)
{
	u32 count = profile->threads.count;
	AUTO_FREE u64 *ranks = xcalloc(count, sizeof(u64));
	/* Each may add one thread. */
	u32 *stand_ins = xcalloc(2 * (size_t)count, sizeof(u32));
	size_t fixed = 0;

	for (size_t i = 0; i < profile->samples.count; i++)
		ranks[profile->samples.items[i].thread] += profile->samples.items[i].ns;
	for (size_t i = 0; i < profile->usage.count; i++)
		ranks[profile->usage.items[i].thread] += profile->usage.items[i].cpu_ns;
	for (size_t i = 0; i < profile->waits.count; i++) {
		const struct profile_sample *wait = &profile->waits.items[i];

		if (ranks[wait->thread] != UINT64_MAX && is_exact(profile, wait) &&
		    wait->ns >= KEPT_WAIT_NS) {
			ranks[wait->thread] = UINT64_MAX;
			fixed++;
		}
	}

	u64 cut = most < count ? find_cut(ranks, count, fixed + MAX(most, LEAST_KEPT_THREADS)) : 0;

	for (u32 id = 0; id < 2 * count; id++)
		stand_ins[id] = id;
	for (u32 id = 1; cut && id < count; id++) {
		struct profile_thread thread = *profile_thread(profile, id);

		if (thread.tid && ranks[id] <= cut)
			stand_ins[id] = profile_add_minor_threads(profile, &thread);
	}
	return stand_ins;
}
