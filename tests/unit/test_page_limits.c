/* The limits of "export --html". A file that reached them would take a test too long. */
#include <errno.h>

#include "cli/formats/formats.h"
#include "tests/unit/unit.h"

#define MAX_SAMPLES 20000000
#define MAX_THREADS 500000

/* Only the sizes of a view are looked at. */
static int check(size_t samples, u32 threads, u32 selected)
{
	AUTO_FREE struct view_thread *marks = xcalloc(threads + 1, sizeof(*marks));
	struct profile profile = { .samples.count = samples, .threads.count = threads + 1 };

	for (u32 id = 1; id <= selected; id++)
		marks[id].selected = true;
	return format_html.check(&(struct view){ .profile = &profile, .threads = marks });
}

TEST(one_sample_too_many_is_refused)
{
	assert_int_equal(check(MAX_SAMPLES, 1, 1), 0);
	assert_int_equal(check(MAX_SAMPLES + 1, 1, 1), -EFBIG);
}

TEST(only_selected_threads_count)
{
	assert_int_equal(check(1, MAX_THREADS + 1, MAX_THREADS), 0);
	assert_int_equal(check(1, MAX_THREADS + 1, MAX_THREADS + 1), -EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_sample_too_many_is_refused),
		cmocka_unit_test(only_selected_threads_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
