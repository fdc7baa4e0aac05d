/* One user's binaries leave room for those of others, and all of them for root's. */
#include "daemon/modules/quota.h"
#include "lib/base/budget.h"
#include "lib/base/buffer.h"
#include "tests/unit/unit.h"

#define AUTO_QUOTA CLEANUP(quota_release) struct quota

static enum shortage shortage;

TEST(a_user_gets_back_what_is_freed)
{
	AUTO_QUOTA quota = { .bytes_per_user = 100, .bytes_for_all = GIB };

	assert_true(quota_charge(&quota, 1, 60, &shortage));
	assert_false(quota_is_short(&quota, 1));
	assert_false(quota_charge(&quota, 1, 41, &shortage));
	assert_true(quota_charge(&quota, 2, 100, &shortage));
	assert_true(quota_is_short(&quota, 1) && !quota_is_short(&quota, 2));
	quota_refund(&quota, 1, 60);
	assert_false(quota_is_short(&quota, 1));
	assert_true(quota_charge(&quota, 1, 100, &shortage));
	assert_false(quota_charge(&quota, 2, 1, &shortage));
}

TEST(many_users_share_a_limit_that_root_is_free_of)
{
	AUTO_QUOTA quota = { .bytes_per_user = 100, .bytes_for_all = GIB };

	for (u32 user = 1; user <= QUOTA_SHARES; user++)
		assert_true(quota_charge(&quota, user, 100, &shortage));
	assert_false(quota_charge(&quota, 99, 10, &shortage));
	assert_true(quota_charge(&quota, 0, 1000, &shortage));
	quota_refund(&quota, 0, 1000);
	quota_refund(&quota, 1, 10);
	assert_true(quota_charge(&quota, 99, 10, &shortage));
}

TEST(reading_counts_beside_what_is_kept)
{
	AUTO_QUOTA quota = { .bytes_per_user = 100 * MIB, .bytes_for_all = GIB };

	assert_true(quota_charge(&quota, 1, 60 * MIB, &shortage));
	assert_true(quota_reserve(&quota, 1, 40 * MIB, &shortage));
	assert_true(quota_reserve(&quota, 1, QUOTA_SCRATCH, &shortage));
	assert_false(quota_reserve(&quota, 1, 1, &shortage));
	assert_true(quota_reserve(&quota, 2, 100 * MIB, &shortage));
	quota_unreserve(&quota, 1, 40 * MIB);
	assert_true(quota_is_short(&quota, 1));
	assert_true(quota_reserve(&quota, 1, 40 * MIB, &shortage));
}

TEST(allowances_are_bounded_and_leave_room_for_small_binaries_and_other_users)
{
	AUTO_QUOTA quota = { .bytes_per_user = 128 * MIB, .bytes_for_all = GIB };

	assert_true(quota_borrow(&quota, 1, 384 * MIB));
	assert_false(quota_borrow(&quota, 1, MIB));
	assert_false(quota_is_short(&quota, 1));
	assert_true(quota_reserve(&quota, 1, 144 * MIB, &shortage));
	assert_true(quota_reserve(&quota, 2, 144 * MIB, &shortage));
	assert_false(quota_borrow(&quota, 2, 100 * MIB));
	quota_repay(&quota, 1, 384 * MIB);
	assert_true(quota_borrow(&quota, 2, 100 * MIB));
}

TEST(root_has_the_limit_of_all_and_a_quarter_to_itself)
{
	AUTO_QUOTA quota = { .bytes_per_user = 1000, .bytes_for_all = 400 };

	assert_true(quota_charge(&quota, 1, 300, &shortage));
	assert_false(quota_reserve(&quota, 2, 1, &shortage));
	assert_true(quota_reserve(&quota, 0, 100, &shortage));
	assert_false(quota_charge(&quota, 0, 1, &shortage));
}

TEST(a_budget_follows_what_is_freed_and_stays_spent)
{
	struct budget budget = { .granted = 4 * MIB };
	bool allowed = true;

	budget_set(&budget);
	for (int i = 0; i < 100; i++) {
		AUTO_BUFFER struct buffer buffer = {};

		buffer_reserve(&buffer, MIB);
		buffer_reserve(&buffer, 2 * MIB);
		allowed &= budget_allows(MIB);
	}

	size_t left = budget.used;
	AUTO_FREE void *block = xcalloc(3, MIB);
	bool too_much = budget_allows(2 * MIB), afterwards = budget_allows(1);

	budget_set(NULL);
	assert_true(block && allowed && left == 0 && !too_much && !afterwards);
	assert_true(budget_allows(GIB));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_gets_back_what_is_freed),
		cmocka_unit_test(many_users_share_a_limit_that_root_is_free_of),
		cmocka_unit_test(reading_counts_beside_what_is_kept),
		cmocka_unit_test(
			allowances_are_bounded_and_leave_room_for_small_binaries_and_other_users),
		cmocka_unit_test(root_has_the_limit_of_all_and_a_quarter_to_itself),
		cmocka_unit_test(a_budget_follows_what_is_freed_and_stays_spent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
