/* Makes fewer rows of a profile's samples and usage. Every total stays the same. */
#pragma once

#include "cli/view/options.h"

/* Under `merge_samples`, merges the rows again, after their stacks or threads have changed. */
void merge_equal_rows(struct profile *profile);

/* Otherwise: merges the rows that differ only in time, within spans of that length. */
void merge_close_rows(struct profile *profile, u64 span_ns);

/* The same for the usage alone. */
void merge_close_usage(struct profile *profile, u64 span_ns);

/*
 * The least busy threads can be merged into one for each process name and pool, which has the pid
 * and tid 0. All zero is the state with none.
 */
struct merged_threads {
	id_list into; /* by profile_thread: the one that stands for it, or 0 */
	size_t count;
};

/* The `start_ns` of one that stands for threads which pass the filters. */
#define MERGED_THREAD_SELECTED 1

/* If there are more than `most` selected threads or other ones, keeps only `kept` of those. */
void merge_threads(struct merged_threads *merged, struct profile *profile,
		   const struct view_options *options, size_t most, size_t kept);

/* Drops the entries of the merged threads, which changes all ids: `into` then has the new ones. */
void merge_threads_finish(struct merged_threads *merged, struct profile *profile);
