#include "tests/fuzz/views.h"

#include <sys/mman.h>
#include <zlib.h>

#include "cli/analysis/outliers.h"
#include "cli/formats/formats.h"
#include "cli/sources/input/input.h"
#include "cli/tables/diff.h"
#include "cli/tables/report.h"
#include "cli/tables/wakers.h"
#include "lib/base/io.h"

/* A few compressed bytes can stand for a profile whose exports take minutes. */
#define MAX_EXPORTED_MEMORY (256 * KIB)

static void exercise_tables(struct view *view, bool json)
{
	struct report report = { .view = view, .json = json, .top = SIZE_MAX, .function = "*" };

	report_summary(&report);
	report_functions(&report);
	report_calls(&report);
	report_hot_lines(&report, true);
	report_tree(&report);
	report_modules(&report);
	diff_print_table(&(struct diff){ view, view, .scale = 2, .json = json, .top = SIZE_MAX });

	CLEANUP(wakers_release) struct wakers wakers = wakers_find(view);

	wakers_print_table(view, &wakers, SIZE_MAX, json);
	wakers_print_dot(view, &wakers, 1);
	view_regroup(view, GROUP_THREAD);
	free(find_outliers(view, json).findings.items);
}

static void exercise_views(struct profile *profile, size_t variant)
{
	static bool is_quiet;
	const struct view_options options = {
		.user_only = variant & 1,
		.keep_empty = variant & 2,
		.needs_ns = variant & 4,
		.whole_counts = variant & 8,
		.lists_calls = variant & 128,
		.from = variant >> 20 & 3 ? NULL : "1us",
		.to = variant >> 22 & 7 ? NULL : "0.5s",
		.has_grouping = variant & 16,
		.grouping = (variant >> 5) % (GROUP_POOL + 1),
	};

	if (profile_memory(profile) > MAX_EXPORTED_MEMORY) {
		profile_free(profile);
		return;
	}
	if (!is_quiet && !freopen("/dev/null", "w", stdout))
		abort();
	is_quiet = true;

	CLEANUP(view_freep) struct view *view = view_new(profile, &options);
	size_t count = 0;

	if (!view)
		return;
	while (formats[count])
		count++;

	/* One of them for each input: all together would make a run ten times as slow. */
	size_t choice = (variant >> 8) % (count + 2);

	if (choice >= count)
		exercise_tables(view, choice > count);
	else if (export_run(formats[choice], &(struct export_job){ .view = view, .min_percent = 1 },
			    NULL, false) < 0 &&
		 !formats[choice]->check)
		abort();
}

void exercise_input(const u8 *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	struct error error = {};

	if (write_all(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) != 0)
		abort();
	profile->merge_samples = size % 3;
	if (input_read(fd, NULL, profile, &error) >= 0)
		exercise_views(TAKE_PTR(profile), crc32_z(0, data, size));
	else if (!error.text[0])
		abort();
}
