/* The expected values are those of "date -d TEXT +%s". */
#include <errno.h>

#include "cli/sources/history/when.h"
#include "tests/unit/unit.h"

/* 2026-12-25 10:00 in Berlin. */
#define NOW 1798189200ULL

static int parse(const char *since, const char *until, struct time_range *range)
{
	struct error error;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	return when_parse_range(since, until, NOW * NS_PER_SEC, range, &error);
}

TEST(each_way_to_write_a_time)
{
	static const struct {
		const char *text;
		u64 seconds;
	} cases[] = {
		{ "10m", NOW - 600 },
		{ " 2 Hours ago ", NOW - 7200 },
		{ "-1h30m", NOW - 5400 },
		{ "now", NOW },
		{ "03:12", 1798164720 },
		{ "3:12:30", 1798164750 },
		{ "3:12 AM", 1798164720 },
		{ "14:00", 1798117200 },
		{ "2pm", 1798117200 },
		{ "12am", 1798153200 },
		{ "today", 1798153200 },
		{ "yesterday 14:00", 1798117200 },
		{ "Yesterday at 13:00 UTC", 1798117200 },
		{ "2026-12-24", 1798066800 },
		{ "2026/12/24 14:00", 1798117200 },
		{ "2026-12-24T13:00:00Z", 1798117200 },
		{ "2026-12-24 14:00:00 +0100", 1798117200 },
		{ "2026-12-24T09:30-03:30", 1798117200 },
		{ "20261224T130000Z", 1798117200 },
		{ "2026-07-01 12:00", 1782900000 },
		{ "2026-10-25 02:30+02", 1792888200 },
		{ "@1798117200", 1798117200 },
	};
	struct time_range range;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (parse(cases[i].text, NULL, &range) < 0 ||
		    range.since_ns != cases[i].seconds * NS_PER_SEC)
			fail_msg("%s", cases[i].text);
	assert_int_equal(parse("2026-12-24T13:00:00,25Z", NULL, &range), 0);
	assert_int_equal(range.since_ns, 1798117200250000000);
}

TEST(an_end_follows_its_start)
{
	static const struct {
		const char *since, *until;
		s64 seconds;
	} cases[] = {
		{ "yesterday 14:00", "14:05", 300 }, { "23:50", "00:10", 1200 },
		{ "09:55", "10:05", 600 },	     { "09:00", "08:00", -3600 },
		{ "2d", "09:00", 47 * 3600LL },
	};
	struct time_range range;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i].since, cases[i].until, &range), 0);
		assert_int_equal(range.until_ns - range.since_ns, cases[i].seconds * NS_PER_SEC);
	}
}

TEST(nothing_is_guessed)
{
	static const char *const ambiguous[] = { "10", "01/02/2026", "24.12.2026 14:00",
						 "2026-10-25 02:30", "2026-03-29 02:30" };
	static const char *const wrong[] = { "",	   "ago",	  "25:00",
					     "13pm",	   "3:7",	  "2026-02-30",
					     "2026-00-10", "2026-12-24T", "03:12 CET" };
	struct time_range range;

	for (size_t i = 0; i < ARRAY_SIZE(ambiguous); i++)
		assert_int_equal(parse(ambiguous[i], NULL, &range), -EDOM);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse(wrong[i], NULL, &range), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_way_to_write_a_time),
		cmocka_unit_test(an_end_follows_its_start),
		cmocka_unit_test(nothing_is_guessed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
