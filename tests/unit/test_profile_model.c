#include "lib/profile/quality.h"
#include "tests/unit/unit.h"

static u32 add_frame(struct profile *profile, const char *name, u32 flags)
{
	struct profile_function function = { .name = profile_add_string(profile, name),
					     .flags = flags };

	return profile_add_frame(profile, &(struct profile_frame){ .function = profile_add_function(
									   profile, &function) });
}

static void add_samples(struct profile *profile, u32 thread, u32 stack, u64 count)
{
	profile_add_sample(profile, &(struct profile_sample){ .time_ns = 5,
							      .ns = 10 * count,
							      .count = (double)count,
							      .thread = thread,
							      .stack = stack });
}

TEST(id_zero_is_the_empty_value)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	assert_string_equal(profile_string(profile, 0), "");
	assert_int_equal(add_frame(profile, "", 0), 0);
	assert_int_equal(profile_add_module(profile, &(struct profile_module){}), 0);
	assert_int_equal(profile_add_thread(profile, &(struct profile_thread){}), 0);
	assert_int_equal(profile_add_stack(profile, 0, 0), 0);
	assert_int_equal(profile_stack(profile, 0)->depth, 0);
}

TEST(stacks_share_their_callers)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	u32 a = add_frame(profile, "a", 0), b = add_frame(profile, "b", 0);
	u32 root = profile_add_stack(profile, 0, a), leaf = profile_add_stack(profile, root, b);

	assert_int_equal(profile_add_stack(profile, root, b), leaf);
	assert_int_not_equal(profile_add_stack(profile, 0, b), leaf);
	assert_int_equal(profile_stack(profile, leaf)->parent, root);
	assert_int_equal(profile_stack(profile, leaf)->depth, 2);
}

TEST(a_reused_tid_is_another_thread)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	struct profile_thread first = { .tid = 7, .start_ns = 1 };
	struct profile_thread second = { .tid = 7, .start_ns = 2 };

	assert_int_equal(profile_add_thread(profile, &first), 1);
	assert_int_equal(profile_add_thread(profile, &second), 2);
	assert_int_equal(profile_add_thread(profile, &first), 1);
}

TEST(merging_keeps_the_sums_in_bounded_memory)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	u64 seed = 1, sums[4][8] = {};
	size_t halfway = 0;

	profile->merge_samples = true;
	for (int i = 0; i < 10000; i++) {
		u32 thread = random_below(&seed, 4), stack = random_below(&seed, 8);
		u64 count = 1 + random_below(&seed, 9);

		add_samples(profile, thread, stack, count);
		sums[thread][stack] += count;
		if (i == 5000)
			halfway = profile_memory(profile);
	}
	assert_int_equal(profile_memory(profile), halfway);
	assert_int_equal(profile->samples.count, 4 * 8);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		assert_int_equal(sample->count, sums[sample->thread][sample->stack]);
		assert_int_equal(sample->ns, 10 * sums[sample->thread][sample->stack]);
		assert_int_equal(sample->time_ns, 0);
	}
}

TEST(merging_adds_up_the_usage_of_each_thread)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	profile->merge_samples = true;
	profile_add_usage(profile, &(struct profile_usage){ 9, 1, 2, 3, 4, .thread = 5 });
	profile_add_usage(profile, &(struct profile_usage){ .cpu_ns = 100, .thread = 6 });
	profile_add_usage(profile, &(struct profile_usage){ 8, 10, 20, 30, 40, .thread = 5 });

	struct profile_usage sum = { 9, 11, 22, 33, 44, .thread = 5 };

	assert_int_equal(profile->usage.count, 2);
	assert_memory_equal(profile->usage.items, &sum, offsetof(struct profile_usage, thread));
}

TEST(counters_add_up_by_prefix)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();

	profile_count(profile, COUNTER_LOST "ring", 1);
	profile_count(profile, COUNTER_TAKEN, 100);
	profile_count(profile, COUNTER_LOST "map", 10);
	profile_count(profile, COUNTER_LOST "ring", 2);
	assert_int_equal(profile_counter_sum(profile, COUNTER_LOST "ring"), 3);
	assert_int_equal(profile_counter_sum(profile, COUNTER_LOST), 13);
	assert_int_equal(profile_counter_sum(profile, COUNTER_TRUNCATED), 0);
}

TEST(a_flaw_in_any_caller_counts_against_quality)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	const u32 outermost[] = {
		add_frame(profile, MARKER_LOST, 0), /* a function that only has that name */
		add_frame(profile, "a.out+0x10", FUNCTION_UNNAMED),
		profile_add_marker(profile, MARKER_TRUNCATED),
		profile_add_marker(profile, MARKER_LOST),
	};

	for (size_t i = 0, count = 1; i < ARRAY_SIZE(outermost); i++, count *= 10) {
		u32 root = profile_add_stack(profile, 0, outermost[i]);

		add_samples(profile, 0,
			    profile_add_stack(profile, root, add_frame(profile, "f", 0)), count);
	}

	struct profile_quality quality = profile_quality(profile);

	assert_int_equal(quality.delivered, 111);
	assert_int_equal(quality.whole, 11);
	assert_int_equal(quality.named, 101);
	assert_int_equal(quality.lost, 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(id_zero_is_the_empty_value),
		cmocka_unit_test(stacks_share_their_callers),
		cmocka_unit_test(a_reused_tid_is_another_thread),
		cmocka_unit_test(merging_keeps_the_sums_in_bounded_memory),
		cmocka_unit_test(merging_adds_up_the_usage_of_each_thread),
		cmocka_unit_test(counters_add_up_by_prefix),
		cmocka_unit_test(a_flaw_in_any_caller_counts_against_quality),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
