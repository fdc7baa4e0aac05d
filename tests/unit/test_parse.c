#include <errno.h>

#include "lib/base/parse.h"
#include "tests/unit/unit.h"

TEST(numbers_are_decimal_and_within_bounds)
{
	static const char *const invalid[] = { "", " ", "-1", "+1", "0x10", "1.5", "1 2", "9z" };
	u64 value;

	assert_int_equal(parse_number(" 010 ", 10, 10, &value), 0);
	assert_int_equal(value, 10);
	assert_int_equal(parse_number("18446744073709551615", 0, UINT64_MAX, &value), 0);
	assert_int_equal(value, UINT64_MAX);

	assert_int_equal(parse_number("9", 10, 20, &value), -ERANGE);
	assert_int_equal(parse_number("21", 10, 20, &value), -ERANGE);
	assert_int_equal(parse_number("18446744073709551616", 0, UINT64_MAX, &value), -ERANGE);
	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_int_equal(parse_number(invalid[i], 0, UINT64_MAX, &value), -EINVAL);
}

TEST(durations_take_units_and_fractions)
{
	static const struct {
		const char *text;
		u64 ns;
	} cases[] = {
		{ "0", 0 },
		{ "10", 10000000000 },
		{ ".5", 500000000 },
		{ "0.1", 100000000 },
		{ "7us", 7000 },
		{ "500ms", 500000000 },
		{ " 2 MIN ", 120000000000 },
		{ "1h30m", 5400000000000 },
		{ "1.5 days 1 second", 129601000000000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u64 ns = 1;

		assert_int_equal(parse_duration(cases[i].text, &ns), 0);
		assert_int_equal(ns, cases[i].ns);
	}
}

TEST(bad_durations_are_refused)
{
	static const char *const invalid[] = { "",    ".",   "s",   "-1",    "inf",
					       "1e3", "1,5", "1h5", "1.2.3", "3 weeks" };
	u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		assert_int_equal(parse_duration(invalid[i], &ns), -EINVAL);
	assert_int_equal(parse_duration("99999999999999999999", &ns), -ERANGE);
	assert_int_equal(parse_duration("0.0000000001", &ns), -ERANGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_decimal_and_within_bounds),
		cmocka_unit_test(durations_take_units_and_fractions),
		cmocka_unit_test(bad_durations_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
