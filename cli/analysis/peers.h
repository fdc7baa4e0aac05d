/* Finds the threads that do the same job. */
#pragma once

#include "cli/view/view.h"

struct job_key {
	u32 is_known;
	u32 process; /* string */
	u32 routine; /* the function that most stacks begin in, below the runtime's own; or 0 */
	u32 pool;    /* string */
};

/*
 * The job of each group of a view by thread, to be freed. Two pools are two jobs, even with one
 * start routine. A thread with a name of its own joins the largest pool that has its routine.
 * `aliases` are function_aliases().
 */
struct job_key *find_jobs(const struct view *view, const u32 *aliases);
