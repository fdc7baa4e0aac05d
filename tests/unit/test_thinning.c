#include <math.h>

#include "daemon/history/thinning/thinning.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_SEC)
#define PERIOD_NS (50 * NS_PER_MS)
#define THREADS 5
#define SAMPLES 4000
#define ROWS 200
#define TRIALS 100

static u32 add_stack(struct profile *profile, const char *name)
{
	struct profile_function function = { .name = profile_add_string(profile, name) };

	return profile_add_stack(
		profile, 0,
		profile_add_frame(profile,
				  &(struct profile_frame){
					  .function = profile_add_function(profile, &function) }));
}

static u32 add_thread(struct profile *profile, u32 tid)
{
	return profile_add_thread(profile, &(struct profile_thread){ .pid = 1, .tid = tid });
}

static void add_wait(struct profile *profile, u64 end_ms, u64 ms, bool has_ended)
{
	struct profile_sample wait = { .time_ns = START_NS + end_ms * NS_PER_MS,
				       .ns = ms * NS_PER_MS,
				       .count = (double)ms,
				       .thread = add_thread(profile, 1),
				       .stack = add_stack(profile, "wait") };

	sample_set(profile, &wait, ATTR_STATE, STATE_BLOCKED);
	sample_set(profile, &wait, ATTR_WAKER,
		   has_ended ? profile_add_waker(profile, WAKER_UNKNOWN) : 0);
	VECTOR_PUSH(&profile->waits, wait);
}

/* Each thread is in "rare" at every tenth sample, which a fixed stride would miss or always hit. */
static struct profile *make_source(void)
{
	struct profile *profile = profile_new();

	profile->start_ns = START_NS;
	profile->end_ns = START_NS + SAMPLES * PERIOD_NS;
	for (u32 i = 0; i < SAMPLES; i++)
		profile_add_sample(
			profile, &(struct profile_sample){
					 .time_ns = START_NS + i * PERIOD_NS,
					 .ns = PERIOD_NS,
					 .count = 1,
					 .thread = add_thread(profile, 1 + i % THREADS),
					 .stack = add_stack(profile, i / THREADS % 10 ? "common"
										      : "rare") });
	for (u64 second = 2; second < 100; second++)
		add_wait(profile, second * 1000, 950, true);
	add_wait(profile, 101500, 1000, false);
	add_wait(profile, 102500, 1000, true);
	return profile;
}

static struct profile *thin(unsigned short seed, bool is_summary)
{
	CLEANUP(profile_freep) struct profile *source = make_source();
	struct profile *thinned = profile_new();

	thin_profile(source, thinned,
		     &(struct thinning){ .rows = ROWS,
					 .is_summary = is_summary,
					 .random = (unsigned short[]){ 1, 2, seed } });
	return thinned;
}

TEST(totals_of_threads_are_exact_and_those_of_stacks_unbiased)
{
	double rare = 0;

	for (unsigned short seed = 0; seed < TRIALS; seed++) {
		CLEANUP(profile_freep) struct profile *thinned = thin(seed, seed % 2);
		u64 by_tid[THREADS + 1] = {};

		assert_in_range(thinned->samples.count, ROWS / 4, ROWS);
		for (size_t i = 0; i < thinned->samples.count; i++) {
			const struct profile_sample *sample = &thinned->samples.items[i];

			by_tid[profile_thread(thinned, sample->thread)->tid] += sample->ns;
			rare += sample->stack == add_stack(thinned, "rare") ? sample->count : 0;
		}
		for (u32 tid = 1; tid <= THREADS; tid++)
			assert_int_equal(by_tid[tid], SAMPLES / THREADS * PERIOD_NS);
	}
	assert_true(fabs(rare / TRIALS / SAMPLES - 0.1) < 0.01);
}

TEST(a_long_wait_stays_whole_and_short_ones_keep_their_sum)
{
	CLEANUP(profile_freep) struct profile *thinned = thin(0, false);
	u64 short_ns = 0, whole = 0;

	for (size_t i = 0; i < thinned->waits.count; i++) {
		const struct profile_sample *wait = &thinned->waits.items[i];

		if (sample_get(thinned, wait, ATTR_LENGTH)) {
			short_ns += wait->ns;
			continue;
		}
		whole++;
		assert_int_equal(wait->ns, 2 * NS_PER_SEC);
		assert_int_equal(wait->time_ns, START_NS + 102500 * NS_PER_MS);
	}
	assert_int_equal(whole, 1);
	assert_int_equal(short_ns, 98 * (950 * NS_PER_MS));
	assert_true(thinned->waits.count < 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_of_threads_are_exact_and_those_of_stacks_unbiased),
		cmocka_unit_test(a_long_wait_stays_whole_and_short_ones_keep_their_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
