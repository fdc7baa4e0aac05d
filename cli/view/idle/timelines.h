/* What each thread of a wall profile did when, before any filter. */
#pragma once

#include "cli/view/idle/time_index.h"
#include "cli/view/view.h"
#include "lib/profile/time_range.h"

/* A stack of functions, where a profile's stack is one of places in functions. */
struct call_path {
	u32 parent, function;
	u32 depth;
	u32 own; /* its innermost part that ends in a function of the program, or 0 */
};

struct timeline {
	u64 from_ns, until_ns; /* from its first sample to its last; 0 if it was not recorded */
	u64 running_ns, runnable_ns;
};

/* Threads are real ones here: the `latest` of view_thread. */
struct timelines {
	const struct view *view;
	const struct profile *profile;
	struct timeline *threads;
	/* By thread and end: the waits that have their exact start and length. */
	struct time_index waits;
	/* Likewise the samples of the time between those: CPU samples, and short waits. */
	struct time_index points;
	struct pool paths; /* of struct call_path */
	u32 *stack_paths;  /* by stack: its path, without the marker of a state */
	u32 timer;	   /* the thread WAKER_TIMER */
};

/* The view and its samples must stay as they are until it is freed. */
struct timelines *timelines_new(struct view *view);

void timelines_free(struct timelines *timelines);
DEFINE_CLEANUP(struct timelines, timelines_free)

/* Whether a sample is one whole wait, and not one that stands for several short ones. */
static inline bool is_exact_wait(const struct profile *profile, const struct profile_sample *sample)
{
	return sample_state(profile, sample) != STATE_RUNNING &&
	       !sample_get(profile, sample, ATTR_LENGTH);
}

static inline u64 sample_start(const struct profile_sample *sample)
{
	return sample->time_ns - MIN(sample->ns, sample->time_ns);
}

/* The real thread for a profile's thread, or 0 if that is one of the WAKER_ names. */
static inline u32 real_thread(const struct timelines *timelines, u32 thread)
{
	return profile_thread(timelines->profile, thread)->tid
		       ? timelines->view->threads[thread].latest
		       : 0;
}

static inline const struct call_path *call_path(const struct timelines *timelines, u32 path)
{
	return pool_at(&timelines->paths, path);
}

/* The path of a sample without the library functions that it ends in. */
static inline u32 own_path(const struct timelines *timelines, const struct profile_sample *sample)
{
	return call_path(timelines, timelines->stack_paths[sample->stack])->own;
}
