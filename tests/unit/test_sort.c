#include "lib/base/sort.h"
#include "tests/unit/unit.h"

#define COUNT 3000

struct item {
	u64 key, arrival;
};

/* The bytes that vary decide how many passes there are, and so where the result lies. */
static void test_items_come_by_key_and_then_by_arrival(UNUSED void **state)
{
	const u64 masks[] = { 0, 0xff, 0x0f0f, 0x8000000000300001, UINT64_MAX };
	static struct item items[COUNT];

	for (size_t m = 0; m < ARRAY_SIZE(masks); m++) {
		for (u64 i = 0; i < COUNT; i++)
			items[i] = (struct item){ i * 0x9e3779b97f4a7c15ULL & masks[m], i };
		sort_by_number(items, COUNT, sizeof(*items), sizeof(u64));
		for (size_t i = 0; i < COUNT; i++)
			assert_int_equal(items[i].key,
					 items[i].arrival * 0x9e3779b97f4a7c15ULL & masks[m]);
		for (size_t i = 1; i < COUNT; i++)
			assert_true((COMPARE(items[i - 1].key, items[i].key)
					     ?: COMPARE(items[i - 1].arrival, items[i].arrival)) <
				    0);
	}
	sort_by_number(NULL, 0, sizeof(*items), sizeof(u64));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_items_come_by_key_and_then_by_arrival),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
