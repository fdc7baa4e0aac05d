/* Finds the functions that are cheap in most threads of a kind and costly in one. */
#pragma once

#include "cli/view/view.h"

/* A thread with fewer samples is not compared. */
#define OUTLIER_MIN_SAMPLES 20

struct outlier {
	u32 group, function;
	u32 routine; /* the start routine that its peers share, or 0 */
	u32 peers;
	bool is_total; /* the figures include what the function calls */
	double samples, thread_samples;
	double peer_share;   /* the median */
	double excess;	     /* the thread's samples beyond that share */
	double excess_value; /* the same in the profile's unit */
	double rank;	     /* the one of the two that findings are ordered by */
	double p_value;	     /* corrected for the number of comparisons */
};

struct outliers {
	VECTOR(struct outlier) findings; /* the greatest excess first; free the items */
	u32 threads, sets;		 /* how many were compared */
};

/* Whether the user has named the peers, by selecting threads. */
static inline bool outliers_one_set(const struct view_options *options)
{
	return options->threads.count || options->tids.count;
}

/* Examines a view by thread. With `one_set`, all its threads are peers of each other. */
struct outliers find_outliers(const struct view *view, bool one_set);
