#include <string.h>

#include "lib/base/pool.h"
#include "tests/unit/unit.h"

/* Among this many keys, some thirty pairs share their 32-bit hash. */
#define MANY 500000

TEST(ids_are_dense_and_survive_growth_and_collisions)
{
	AUTO_POOL struct pool pool = POOL_OF(u64);

	for (int pass = 0; pass < 2; pass++) {
		u64 seed = 1;

		for (u32 id = 0; id < MANY; id++) {
			u64 key = random_next(&seed);

			assert_int_equal(pool_find(&pool, &key), pass ? id : POOL_NONE);
			assert_int_equal(pool_intern(&pool, &key), id);
			assert_int_equal(*(u64 *)pool_at(&pool, id), key);
		}
	}
	assert_int_equal(pool.count, MANY);
}

TEST(a_keyed_pool_counts_like_an_array)
{
	struct entry {
		u32 key, count;
	};
	AUTO_POOL struct pool pool = POOL_KEYED(struct entry, count);
	u64 seed = 2;

	/* The second round uses the pool again after its release. */
	for (int round = 0; round < 2; round++) {
		u32 counts[1000] = {};

		for (int i = 0; i < 20000; i++) {
			u32 key = random_below(&seed, ARRAY_SIZE(counts));
			struct entry *entry = pool_get(&pool, &key);

			assert_int_equal(entry->count++, counts[key]++);
		}
		pool_release(&pool);
	}
}

TEST(strings_end_at_their_length_or_a_nul)
{
	CLEANUP(string_pool_release) struct string_pool pool = {};

	assert_int_equal(string_pool_intern(&pool, "abc", 3), 0);
	assert_int_equal(string_pool_intern(&pool, "abc", 2), 1);
	assert_int_equal(string_pool_intern(&pool, "ab\0d", 4), 1);
	assert_int_equal(string_pool_intern(&pool, "abc", 0), 2);
	assert_string_equal(pool.strings.items[1], "ab");
	assert_int_equal(pool.bytes, sizeof("abc") + sizeof("ab") + sizeof(""));
}

TEST(strings_never_move_or_merge)
{
	CLEANUP(string_pool_release) struct string_pool pool = {};
	const char *first = NULL;

	for (u32 i = 0; i < 2 * MANY; i++) {
		char text[16];
		int length = snprintf(text, sizeof(text), "%u", i % MANY);

		assert_int_equal(string_pool_intern(&pool, text, length), i % MANY);
		first = first ?: pool.strings.items[0];
	}
	assert_ptr_equal(pool.strings.items[0], first);
}

TEST(a_vector_can_push_its_own_item_while_it_grows)
{
	VECTOR(u64) vector = {};

	VECTOR_PUSH(&vector, 0);
	for (size_t i = 1; i < 1000; i++)
		VECTOR_PUSH(&vector, vector.items[i - 1] + 3);
	assert_int_equal(vector.count, 1000);
	assert_int_equal(vector.items[999], 2997);
	free(vector.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_are_dense_and_survive_growth_and_collisions),
		cmocka_unit_test(a_keyed_pool_counts_like_an_array),
		cmocka_unit_test(strings_end_at_their_length_or_a_nul),
		cmocka_unit_test(strings_never_move_or_merge),
		cmocka_unit_test(a_vector_can_push_its_own_item_while_it_grows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
