/*
 * The kernel's accounting in a range of one file. Of an entry that reaches over an edge, the range
 * gets its share: of the CPU time by the thread's samples, and of the rest by time.
 */
#pragma once

#include "lib/profile/access_filter.h"

struct sample_time {
	u64 tid, time_ns;
};

/* Times are on the clock of the file. */
struct slice_usage {
	u64 since_ns, until_ns, shift_ns;
	u64 reach_ns; /* no entry is longer */
	bool is_at_edge;
	VECTOR(struct sample_time) samples;
};

void slice_usage_release(struct slice_usage *usage);

/* Call for each CPU sample of the wanted threads, in the range or not. */
static inline void slice_usage_note(struct slice_usage *usage, const struct profile *stored,
				    const struct profile_sample *sample)
{
	if (usage->is_at_edge &&
	    (sample->time_ns - usage->since_ns + usage->reach_ns < 2 * usage->reach_ns ||
	     sample->time_ns - usage->until_ns + usage->reach_ns < 2 * usage->reach_ns))
		VECTOR_PUSH(&usage->samples,
			    (struct sample_time){ profile_thread(stored, sample->thread)->tid,
						  sample->time_ns });
}

/* Passes the range's usage of the threads that are `wanted` through a filter, summed. */
void slice_usage_add(struct slice_usage *usage, const struct profile *stored, const bool *wanted,
		     struct access_filter *filter);
