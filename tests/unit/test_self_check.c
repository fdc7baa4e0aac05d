#include <math.h>

#include "lib/profile/self_check.h"
#include "tests/unit/unit.h"

#define PERIOD_NS (5 * NS_PER_MS)

static struct profile *new_recording(void)
{
	struct profile *profile = profile_new();

	profile->start_ns = NS_PER_SEC;
	profile->end_ns = 11 * NS_PER_SEC;
	profile->period_ns = PERIOD_NS;
	return profile;
}

static void add_thread(struct profile *profile, u64 samples, u64 cpu_ms, u64 switches)
{
	struct profile_thread made = { .pid = 1, .tid = profile->threads.count };
	u32 thread = profile_add_thread(profile, &made);

	profile_add_sample(profile, &(struct profile_sample){ .thread = thread,
							      .count = (double)samples,
							      .ns = samples * PERIOD_NS });
	profile_add_usage(profile, &(struct profile_usage){ .thread = thread,
							    .cpu_ns = cpu_ms * NS_PER_MS,
							    .voluntary_switches = switches });
}

static enum check_result result_of(const struct profile *profile)
{
	CLEANUP(thread_times_release) struct thread_times times;

	thread_times_init(&times);
	thread_times_add(&times, profile);
	assert_true(times.threads.count <= 32768 || times.dropped_count);
	return self_check(&times, profile).result;
}

static u64 poisson(double mean, unsigned short *random)
{
	u64 count = 0;

	while ((mean += log(1 - erand48(random))) > 0)
		count++;
	return count;
}

/* Independent samples are the worst that chance can do. */
static void test_chance_alone_is_silent(UNUSED void **state)
{
	unsigned short random[3] = { 4, 5, 6 };
	int alarms = 0;

	for (int round = 0; round < 1000; round++) {
		CLEANUP(profile_freep) struct profile *profile = new_recording();

		for (int thread = 0; thread <= round % 200; thread++) {
			u64 cpu_ms = 1 + (u64)pow(3000, erand48(random));

			add_thread(profile, poisson((double)cpu_ms / 5, random), cpu_ms, cpu_ms);
		}
		alarms += result_of(profile) != CHECK_AGREES;
	}
	assert_in_range(alarms, 0, 2);
}

static void test_threads_in_step_with_the_timer_show_though_the_total_is_right(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = new_recording();

	for (int thread = 0; thread < 30; thread++)
		add_thread(profile, thread % 10 ? 0 : 100, 50, 100);
	assert_int_equal(result_of(profile), CHECK_THREADS_DIFFER);
}

static void test_steal_time_and_lost_samples_explain_a_difference(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *stolen = new_recording(), *lost = new_recording();

	add_thread(stolen, 160, 1000, 2);
	add_thread(lost, 160, 1000, 2);
	assert_int_equal(result_of(stolen), CHECK_TOTAL_DIFFERS);
	profile_count(stolen, COUNTER_STEAL, 200 * NS_PER_MS);
	profile_count(stolen, COUNTER_BUSY, 1200 * NS_PER_MS);
	assert_int_equal(result_of(stolen), CHECK_AGREES);
	profile_add_sample(lost, &(struct profile_sample){ .count = 40, .ns = 40 * PERIOD_NS });
	assert_int_equal(result_of(lost), CHECK_AGREES);
}

static void test_a_long_recording_has_no_steal_time_to_hide_behind(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = new_recording();

	profile->end_ns = 400 * NS_PER_SEC;
	profile_count(profile, COUNTER_STEAL, 5 * NS_PER_SEC);
	profile_count(profile, COUNTER_BUSY, 400 * NS_PER_SEC);
	add_thread(profile, 60000, 300000, 1000);
	add_thread(profile, 0, 900, 400);
	assert_int_equal(result_of(profile), CHECK_THREADS_DIFFER);
}

static void test_brief_runs_explain_only_a_part(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *some = new_recording(), *most = new_recording();

	add_thread(some, 320, 2000, 500000);
	add_thread(most, 140, 2000, 500000);
	assert_int_equal(result_of(some), CHECK_AGREES);
	assert_int_equal(result_of(most), CHECK_TOTAL_DIFFERS);
}

static void test_measured_time_has_no_chance_to_hide_behind(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = new_recording();

	add_thread(profile, 10, 20, 300);
	assert_int_equal(result_of(profile), CHECK_AGREES);
	profile->value_type = VALUE_WALL;
	assert_int_equal(result_of(profile), CHECK_TOTAL_DIFFERS);
}

static void test_more_threads_than_are_kept_still_add_up(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *right = new_recording(), *wrong = new_recording();

	for (int thread = 0; thread < 50000; thread++) {
		add_thread(right, thread % 5 == 0, 1, 1);
		add_thread(wrong, thread % 10 == 0, 1, 1);
	}
	assert_int_equal(result_of(right), CHECK_AGREES);
	assert_int_equal(result_of(wrong), CHECK_TOTAL_DIFFERS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_chance_alone_is_silent),
		cmocka_unit_test(
			test_threads_in_step_with_the_timer_show_though_the_total_is_right),
		cmocka_unit_test(test_steal_time_and_lost_samples_explain_a_difference),
		cmocka_unit_test(test_a_long_recording_has_no_steal_time_to_hide_behind),
		cmocka_unit_test(test_brief_runs_explain_only_a_part),
		cmocka_unit_test(test_measured_time_has_no_chance_to_hide_behind),
		cmocka_unit_test(test_more_threads_than_are_kept_still_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
