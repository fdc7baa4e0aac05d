#include "cli/record/saved_history.h"

#include "cli/record/data_file.h"
#include "cli/record/progress.h"
#include "cli/sources/symbols/late_names.h"
#include "cli/view/shrink.h"
#include "lib/base/log.h"

static int write_chunk(void *file, const struct chunk *chunk)
{
	return data_file_write(file, chunk->framed, chunk->framed_size);
}

int save_history(const struct record_options *options)
{
	CLEANUP(data_file_release) struct data_file file = DATA_FILE_INIT;
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	CLEANUP(totals_freep) struct totals *totals = totals_new();
	struct history_options history = record_history_options(options);

	history.usage = true;
	const struct view_options view = { .stack_use = USES_OUTLINES };
	AUTO_SHRINKER struct shrinker shrinker = {};

	profile->merge_samples = true;
	late_names_attach(profile);
	shrinker_attach(&shrinker, profile, &view, &default_shrink_limits);
	if (data_file_open(&file, options->output, record_value_type(options)) < 0 ||
	    history_fetch(&history, profile, write_chunk, &file) < 0 ||
	    data_file_finish(&file) < 0 || data_file_publish(&file) < 0)
		return EXIT_FAILURE;
	shrinker_finish(&shrinker);
	totals_add_profile(totals, profile);
	if (profile->samples.count)
		summary_print(totals, file.name);
	else
		log_info("wrote %s, with no samples", file.name);
	return EXIT_SUCCESS;
}
