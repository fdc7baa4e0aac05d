#include "daemon/pipeline/stack_store.h"
#include "tests/unit/unit.h"

static u64 stack_map[STACK_SLOTS];

/* As BPF does it: the event, and then the key. The stack is a kernel's, so it has no modules. */
static void publish(struct stack_store *store, u64 key)
{
	struct stack_event event = { .count = 1, .is_kernel = true, .key = key, .frames = { key } };

	stack_store_add(store, &event, sizeof(event));
	stack_map[key % STACK_SLOTS] = key;
}

static void test_a_collision_never_gives_another_stack(UNUSED void **state)
{
	struct stack_store *store = stack_store_new(stack_map);
	const u64 first = 5, second = first + STACK_SLOTS, third = second + STACK_SLOTS;

	publish(store, first);
	publish(store, second);
	assert_int_equal(stack_store_find(store, second, 1)->frames[0], second);
	assert_int_equal(stack_store_find(store, first, 1)->frames[0], first);

	publish(store, third);
	assert_null(stack_store_find(store, first, 1));
	assert_int_equal(stack_map[first], 0);
	stack_store_free(store);
}

static void test_an_unused_stack_leaves_the_map_before_the_store(UNUSED void **state)
{
	struct stack_store *store = stack_store_new(stack_map);
	u64 now = 0;

	publish(store, 1);
	publish(store, 2);
	while (stack_map[1]) {
		assert_non_null(stack_store_find(store, 2, now));
		assert_true(stack_store_sweep(store, NULL, now += NS_PER_SEC));
	}
	assert_int_equal(stack_map[2], 2);
	assert_non_null(stack_store_find(store, 1, now));
	while (stack_store_sweep(store, NULL, now += NS_PER_SEC))
		assert_true(now < 1000 * NS_PER_SEC);
	assert_int_equal(stack_map[2], 0);
	stack_store_free(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_collision_never_gives_another_stack),
		cmocka_unit_test(test_an_unused_stack_leaves_the_map_before_the_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
