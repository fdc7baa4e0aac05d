/* What is left of hours of samples when a view asks for fewer, against what went in. */
#include <math.h>

#include "cli/view/shrink.h"
#include "tests/unit/unit.h"

#define START_NS (1800000000 * NS_PER_SEC)
#define HOUR_NS (3600 * NS_PER_SEC)
#define STEP_NS (100 * NS_PER_MS)
#define MOST 4000
#define STALL_NS (3 * NS_PER_SEC)

enum {
	EARLY = 1, /* the stacks of a thread's first and second half */
	LATE,
	RARE, /* a tenth of its samples */
};

static u32 add_thread(struct profile *profile, u32 tid)
{
	return profile_add_thread(profile, &(struct profile_thread){ .pid = 1, .tid = tid });
}

static struct profile *make_profile(u64 duration_ns)
{
	static const char *const names[] = { "early", "late", "rare" };
	struct profile *profile = profile_new();
	struct profile_sample stall = { .time_ns = START_NS + duration_ns / 3, .ns = STALL_NS };

	profile->value_type = VALUE_WALL;
	profile->start_ns = START_NS;
	profile->end_ns = START_NS + duration_ns;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		profile_add_stack(profile, 0, profile_add_marker(profile, names[i]));
	for (u64 ns = STEP_NS; ns < duration_ns; ns += STEP_NS) {
		struct profile_sample sample = { .time_ns = START_NS + ns,
						 .ns = STEP_NS,
						 .count = 1 };

		sample.thread = add_thread(profile, 1);
		sample.stack = ns < duration_ns / 2 ? EARLY : LATE;
		sample.stack = ns / STEP_NS % 10 ? sample.stack : RARE;
		profile_add_sample(profile, &sample);
		sample.thread = add_thread(profile, 2);
		sample.stack = 0;
		sample_set(profile, &sample, ATTR_STATE, STATE_BLOCKED);
		profile_add_sample(profile, &sample);
	}
	stall.thread = add_thread(profile, 2);
	sample_set(profile, &stall, ATTR_STATE, STATE_BLOCKED);
	sample_set(profile, &stall, ATTR_STUCK, true);
	profile_add_sample(profile, &stall);
	return profile;
}

static void shrink(struct profile *profile)
{
	const struct view_options options = { .keep_times = true, .thinned_samples = MOST };
	AUTO_SHRINKER struct shrinker shrinker = {};

	shrinker_attach(&shrinker, profile, &options, &default_shrink_limits);
	shrinker_finish(&shrinker);
}

static void hours_keep_their_totals_their_order_and_their_stalls(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = make_profile(2 * HOUR_NS);
	u64 by_thread[3] = {}, rare_ns = 0, stalls = 0;

	shrink(profile);
	assert_in_range(profile->samples.count, MOST / 2, MOST);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		by_thread[profile_thread(profile, sample->thread)->tid] += sample->ns;
		rare_ns += sample->stack == RARE ? sample->ns : 0;
		if (sample->stack == EARLY || sample->stack == LATE)
			assert_int_equal(sample->time_ns < START_NS + HOUR_NS,
					 sample->stack == EARLY);
		if (sample_get(profile, sample, ATTR_STUCK))
			stalls +=
				sample->ns == STALL_NS && !sample_get(profile, sample, ATTR_LENGTH);
	}
	assert_int_equal(by_thread[1], 2 * HOUR_NS - STEP_NS);
	assert_int_equal(by_thread[2], 2 * HOUR_NS - STEP_NS + STALL_NS);
	assert_true(fabs((double)rare_ns / (double)by_thread[1] - 0.1) < 0.03);
	assert_int_equal(stalls, 1);
}

static void minutes_stay_whole(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = make_profile(HOUR_NS / 4);
	size_t count = profile->samples.count;

	shrink(profile);
	assert_int_equal(profile->samples.count, count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hours_keep_their_totals_their_order_and_their_stalls),
		cmocka_unit_test(minutes_stay_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
