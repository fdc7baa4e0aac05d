#include "cli/record/saved_history.h"

#include "cli/record/data_file.h"
#include "cli/record/progress.h"

static int write_chunk(void *file, const struct chunk *chunk)
{
	return data_file_write(file, chunk->framed, chunk->framed_size);
}

int save_history(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	CLEANUP(data_file_release) struct data_file file = DATA_FILE_INIT;
	CLEANUP(profile_freep) struct profile *profile = profile_new();
	struct history_options history = options->history;

	history.per_thread = options->per_thread;
	history.name = target->option == TARGET_OPTION_NAME ? target->text : NULL;
	history.cgroup = target->option == TARGET_OPTION_CGROUP ? target->text : NULL;
	history.unit = target->option == TARGET_OPTION_UNIT ? target->text : NULL;
	history.pids = history.tids = target->ids.items;
	history.pid_count = target->option == TARGET_OPTION_PID ? target->ids.count : 0;
	history.tid_count = target->option == TARGET_OPTION_TID ? target->ids.count : 0;
	profile->merge_samples = true;
	if (data_file_open(&file, options->output) < 0 ||
	    history_fetch(&history, profile, write_chunk, &file) < 0 ||
	    data_file_finish(&file) < 0 || data_file_publish(&file) < 0)
		return EXIT_FAILURE;
	summary_print(profile, file.name);
	return EXIT_SUCCESS;
}
