#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "tests/unit/unit.h"

TEST(a_short_file_loses_its_newline_and_fits_its_buffer)
{
	AUTO_CLOSE int fd = memfd_create("text", MFD_CLOEXEC);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
	char text[16];

	assert_int_equal(write_all(fd, "100000\n", 7), 0);
	assert_int_equal(read_short_file(path, text, sizeof(text)), 0);
	assert_string_equal(text, "100000");
	assert_int_equal(read_short_file(path, text, 4), 0);
	assert_string_equal(text, "100");
}

TEST(failures_are_negative_errnos)
{
	AUTO_CLOSE int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
	char text[] = "stale";

	assert_int_equal(write_all(full, "x", 1), -ENOSPC);
	assert_int_equal(read_short_file("/proc/self/none", text, sizeof(text)), -ENOENT);
	assert_string_equal(text, "");
}

TEST(a_partial_write_is_no_success)
{
	AUTO_FREE char *bytes = xcalloc(4 * MIB, 1);
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK | O_CLOEXEC), 0);
	assert_int_equal(write_all(ends[1], bytes, 4 * MIB), -EAGAIN);
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_file_loses_its_newline_and_fits_its_buffer),
		cmocka_unit_test(failures_are_negative_errnos),
		cmocka_unit_test(a_partial_write_is_no_success),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
