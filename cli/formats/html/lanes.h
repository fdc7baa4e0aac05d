/* The page's timeline: a lane for each real thread, with its samples in time order. */
#pragma once

#include "cli/view/view.h"

struct lane {
	u32 thread;   /* the profile_thread with its last name; 0 for samples without a thread */
	u32 *samples; /* their places in the profile */
	u32 count;
};

struct lanes {
	VECTOR(struct lane) list;
	u32 *of_threads; /* the lane of each selected profile_thread */
	u32 *samples;
	/* The time axis, since the epoch. It has no length if the samples have no times. */
	u64 start_ns, end_ns;
};

/* Includes the selected threads that have no sample. */
struct lanes lanes_make(const struct view *view);

/* Frees the arrays. */
void lanes_release(struct lanes *lanes);
