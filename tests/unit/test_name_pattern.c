#include <fnmatch.h>
#include <string.h>

#include "bpf/shared/name_pattern.h"
#include "daemon/sessions/name_pattern.h"
#include "tests/unit/unit.h"

static bool matches(const char *glob, const char *name)
{
	struct name_pattern pattern;

	assert_true(name_pattern_compile(glob, &pattern));
	return name_pattern_matches(&pattern, name);
}

static void test_agrees_with_fnmatch(UNUSED void **state)
{
	static const char *const tokens[] = { "a",    "b",   "*",	    "?",   "[ab]",
					      "[!a]", "\\*", "[[:digit:]]", "[]a]" };
	unsigned int seed = 1;
	int matched = 0;

	for (int trial = 0; trial < 3000; trial++) {
		char glob[128], name[8] = "", *end = glob;

		*end = '\0';
		for (int count = rand_r(&seed) % 5; count--;)
			end = stpncpy(end, tokens[rand_r(&seed) % ARRAY_SIZE(tokens)], 16);
		for (int length = rand_r(&seed) % 5; length--;)
			name[length] = "ab*1]"[rand_r(&seed) % 5];
		assert_int_equal(matches(glob, name), fnmatch(glob, name, 0) == 0);
		matched += matches(glob, name);
	}
	assert_true(matched > 200);
}

static void test_names_that_the_kernel_cut_short(UNUSED void **state)
{
	struct name_pattern pattern;

	assert_true(matches("systemd-journald", "systemd-journal"));
	assert_false(matches("systemd-journald", "systemd-journa"));
	assert_false(matches("*journald", "systemd-journal"));
	assert_false(name_pattern_compile("*systemd-journald", &pattern));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_agrees_with_fnmatch),
		cmocka_unit_test(test_names_that_the_kernel_cut_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
