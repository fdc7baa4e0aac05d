/* One user's binaries leave room for those of others, and all of them for root's. */
#include "daemon/modules/quota.h"
#include "tests/unit/unit.h"

#define AUTO_QUOTA CLEANUP(quota_release) struct quota

TEST(a_user_gets_back_what_is_freed)
{
	AUTO_QUOTA quota = { .bytes_per_user = 100 };

	assert_true(quota_charge(&quota, 1, 60, "a"));
	assert_false(quota_is_short(&quota, 1));
	assert_false(quota_charge(&quota, 1, 41, "b"));
	assert_true(quota_charge(&quota, 2, 100, "c"));
	assert_true(quota_is_short(&quota, 1) && !quota_is_short(&quota, 2));
	quota_refund(&quota, 1, 60);
	assert_false(quota_is_short(&quota, 1));
	assert_true(quota_charge(&quota, 1, 100, "b"));
	assert_false(quota_charge(&quota, 2, 1, "d"));
}

TEST(many_users_share_a_limit_that_root_is_free_of)
{
	AUTO_QUOTA quota = { .bytes_per_user = 100 };

	for (u32 user = 1; user <= QUOTA_SHARES; user++)
		assert_true(quota_charge(&quota, user, 100, "a"));
	assert_false(quota_charge(&quota, 99, 10, "b"));
	assert_true(quota_charge(&quota, 0, 1000, "c"));
	quota_refund(&quota, 0, 1000);
	quota_refund(&quota, 1, 10);
	assert_true(quota_charge(&quota, 99, 10, "b"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_user_gets_back_what_is_freed),
		cmocka_unit_test(many_users_share_a_limit_that_root_is_free_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
