#include "cli/record/totals.h"

#include "cli/sources/symbols/late_names.h"
#include "cli/view/calls.h"

/* Settling looks at all stacks of the segment, so it waits for samples in proportion. */
#define MIN_SAMPLES_TO_SETTLE 16384
#define STACKS_PER_SAMPLE 16

static void start_segment(struct totals *totals)
{
	decoder_free(totals->decoder);
	profile_free(totals->segment);
	totals->segment = profile_new();
	totals->segment->repeat_stacks = true;
	late_names_attach(totals->segment);
	totals->decoder = decoder_new(totals->segment);
}

struct totals *totals_new(void)
{
	struct totals *totals = xcalloc(1, sizeof(*totals));

	totals->sums = profile_new();
	thread_times_init(&totals->threads);
	hottest_init(&totals->hottest);
	advice_init(&totals->advice);
	start_segment(totals);
	return totals;
}

void totals_free(struct totals *totals)
{
	if (!totals)
		return;
	decoder_free(totals->decoder);
	profile_free(totals->segment);
	profile_free(totals->sums);
	thread_times_release(&totals->threads);
	hottest_release(&totals->hottest);
	advice_release(&totals->advice);
	missing_symbols_release(&totals->missing_symbols);
	free(totals);
}

static void add_times_and_counters(struct profile *sums, const struct profile *profile)
{
	if (!sums->start_ns)
		sums->start_ns = profile->start_ns;
	sums->period_ns = profile->period_ns;
	sums->value_type = profile->value_type;
	sums->end_ns = MAX(sums->end_ns, profile->end_ns);
	for (u32 i = 0; i < profile->counters.count; i++)
		profile_count(sums, profile_string(profile, profile_counter(profile, i)->name),
			      profile_counter(profile, i)->value);
}

static void add_probes(struct totals *totals, const struct profile *profile)
{
	AUTO_FREE bool *in_probe = calls_find_probes(profile);

	for (size_t i = 0; in_probe && i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (sample_state(profile, sample) != STATE_RUNNING)
			continue;
		totals->running += sample->count;
		totals->probing += in_probe[i] ? sample->count : 0;
	}
}

static void add_samples(struct totals *totals, const struct profile *profile)
{
	struct profile_quality quality = profile_quality(profile);

	totals->quality.delivered += quality.delivered;
	totals->quality.whole += quality.whole;
	totals->quality.self_named += quality.self_named;
	totals->quality.lost += quality.lost;
	thread_times_add(&totals->threads, profile);
	if (profile_is_wall(profile))
		hottest_add(&totals->hottest, profile);
	add_probes(totals, profile);
	advice_note(&totals->advice, profile);
	missing_symbols_note(&totals->missing_symbols, profile);
}

void totals_add_profile(struct totals *totals, const struct profile *profile)
{
	add_times_and_counters(totals->sums, profile);
	add_samples(totals, profile);
}

void totals_settle(struct totals *totals)
{
	add_samples(totals, totals->segment);
	totals->segment->samples.count = totals->segment->usage.count = 0;
}

int totals_add_chunk(struct totals *totals, const struct chunk *chunk, struct error *error)
{
	size_t samples_before = totals->segment->samples.count;
	size_t usage_before = totals->segment->usage.count;
	int r = decoder_add(totals->decoder, chunk, error);

	/* The chunk has turned out to begin another segment: it is read again, into an empty one.
	 */
	if (r == 0 && decoder_segments(totals->decoder) > 1) {
		totals->segment->samples.count = samples_before;
		totals->segment->usage.count = usage_before;
		totals_settle(totals);
		start_segment(totals);
		r = decoder_add(totals->decoder, chunk, error);
	}
	if (r < 0)
		return r;

	struct profile *segment = totals->segment;

	add_times_and_counters(totals->sums, segment);
	pool_release(&segment->counters);
	segment->usage_times.count = 0;
	if (segment->samples.count + segment->usage.count >=
	    MAX(MIN_SAMPLES_TO_SETTLE, segment->stacks.count / STACKS_PER_SAMPLE))
		totals_settle(totals);
	return 0;
}
