#include "cli/view/thin.h"

#include "cli/view/idle/timelines.h"

struct cell {
	u64 span;
	u32 thread, activity;
	u32 place; /* of the sample that stands for it, plus one */
};

/* For each thread whether some stuck wait was for it, to be freed. */
static bool *find_holders(const struct profile *profile)
{
	bool *holds = xcalloc(profile->threads.count, sizeof(bool));

	for (size_t i = 0; i < profile->samples.count; i++)
		if (sample_get(profile, &profile->samples.items[i], ATTR_STUCK))
			holds[sample_get(profile, &profile->samples.items[i], ATTR_HOLDER)] = true;
	return holds;
}

/* `sum` becomes `sample` with a chance that is its share of their time. */
static void draw(struct profile *profile, struct profile_sample *sum, struct profile_sample sample,
		 u64 span_ns, unsigned short random[3])
{
	u64 ns = sum->ns + sample.ns, span_start_ns = sample.time_ns / span_ns * span_ns;
	double count = sum->count + sample.count;

	if (erand48(random) * (double)ns < (double)sample.ns)
		*sum = sample;
	if (is_exact_wait(profile, sum))
		sample_set(profile, sum, ATTR_LENGTH, MIN(1 + sum->ns / NS_PER_US, UINT32_MAX));
	sum->ns = ns;
	sum->count = count;
	/* What it stands for ends at its time, and is to lie within the span. */
	sum->time_ns =
		MAX(sum->time_ns, MIN(span_start_ns + MIN(ns, span_ns - 1), profile->end_ns));
}

void thin_samples(struct profile *profile, u64 span_ns, size_t most_stuck)
{
	struct profile_sample *samples = profile->samples.items;
	AUTO_POOL struct pool cells = POOL_KEYED(struct cell, place);
	AUTO_FREE bool *holds = find_holders(profile);
	/* The same input gives the same result. */
	unsigned short random[3] = { profile->samples.count, profile->samples.count >> 16, 1 };
	size_t kept = 0;

	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample sample = samples[i];
		bool is_exact = is_exact_wait(profile, &sample);
		bool tells_of_stall =
			is_exact && most_stuck &&
			(sample_get(profile, &sample, ATTR_STUCK) || holds[sample.thread]);

		most_stuck -= tells_of_stall;
		if (tells_of_stall || (is_exact && sample.ns >= span_ns)) {
			samples[kept++] = sample;
			continue;
		}

		struct cell *cell = pool_get(
			&cells, &(struct cell){ sample.time_ns / span_ns, sample.thread,
						sample_state(profile, &sample) +
							THREAD_STATES * sample_get(profile, &sample,
										   ATTR_REASON),
						0 });

		if (cell->place) {
			draw(profile, &samples[cell->place - 1], sample, span_ns, random);
		} else {
			samples[kept++] = sample;
			cell->place = kept;
		}
	}
	profile->samples.count = kept;
}
