#include "daemon/pipeline/symbols/id_cache.h"
#include "daemon/pipeline/symbols/stack_index.h"
#include "tests/unit/unit.h"

#define PATHS 2000
#define DEPTH 150

static void test_a_cache_keeps_every_id_as_it_grows(UNUSED void **state)
{
	struct id_cache cache = {};

	assert_int_equal(id_cache_find(&cache, 0), 0);
	for (u32 i = 0; i < 10000; i++)
		id_cache_add(&cache, (u64)i << 40, i + 1);
	id_cache_add(&cache, 1, 0);
	for (u32 i = 0; i < 10000; i++) {
		assert_int_equal(id_cache_find(&cache, (u64)i << 40), i + 1);
		assert_int_equal(id_cache_find(&cache, ((u64)i << 40) + 1), 0);
	}
	id_cache_release(&cache);
	assert_int_equal(id_cache_find(&cache, 0), 0);
}

/* Paths part at many depths, and have few distinct frames. */
static size_t make_path(u32 number, u32 frames[DEPTH])
{
	for (u32 depth = 0; depth < DEPTH; depth++)
		frames[depth] = 1 + (depth % 13 ? 0 : number >> depth / 13 & 1);
	return DEPTH - number % 7;
}

static void test_the_index_gives_the_stacks_that_the_profile_would(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *indexed = profile_new();
	CLEANUP(profile_freep) struct profile *plain = profile_new();
	struct stack_index index;
	u32 frames[DEPTH];

	stack_index_init(&index, indexed);
	for (u32 number = 0; number < 2 * PATHS; number++) {
		size_t count = make_path(number % PATHS, frames);
		u32 expected = 0;

		for (size_t i = 0; i < count; i++)
			expected = profile_add_stack(plain, expected, frames[i]);
		assert_int_equal(stack_index_add(&index, 0, frames, count), expected);
	}
	assert_int_equal(indexed->stacks.count, plain->stacks.count);
	assert_memory_equal(indexed->stacks.items, plain->stacks.items,
			    plain->stacks.count * sizeof(struct profile_stack));
	stack_index_release(&index);
}

static void test_frames_go_under_their_parent(UNUSED void **state)
{
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	const u32 frames[] = { 7, 8 };
	struct stack_index index;

	stack_index_init(&index, profile);

	u32 parent = stack_index_add(&index, 0, frames, 2);
	u32 child = stack_index_add(&index, parent, frames, 1);

	assert_int_equal(profile_stack(profile, child)->parent, parent);
	assert_int_equal(profile_stack(profile, child)->depth, 3);
	assert_int_equal(stack_index_add(&index, parent, frames, 1), child);
	assert_int_equal(stack_index_add(&index, parent, NULL, 0), parent);
	stack_index_release(&index);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_cache_keeps_every_id_as_it_grows),
		cmocka_unit_test(test_the_index_gives_the_stacks_that_the_profile_would),
		cmocka_unit_test(test_frames_go_under_their_parent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
