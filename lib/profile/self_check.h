/* Holds a recording's samples against the kernel's account of CPU time or resident memory. */
#pragma once

#include "lib/profile/thread_times.h"

enum check_result {
	CHECK_NOT_POSSIBLE, /* there is no accounting, or only a part of the samples */
	CHECK_AGREES,
	CHECK_THREADS_DIFFER, /* some do, but not the total */
	CHECK_TOTAL_DIFFERS,
};

/* Of a memory profile, in bytes. */
struct growth_check {
	bool is_known;	  /* the kernel's figures are, which are always of the whole recording */
	bool knows_exits; /* and with them the RSS at the start and the end */
	bool differs;
	double sampled;
	double grown, freed;	     /* by the kernel's counters */
	double exited, largest_exit; /* growth that ended with its process, or at an exec */
	double at_start, at_end;     /* the RSS of all of the target's processes */
};

struct self_check {
	enum check_result result; /* of times */
	struct growth_check growth;
	struct thread_time total;
	u32 threads_differing;
	struct thread_time worst; /* of those; its label lasts as long as the thread_times */
};

/* The kernel's figures alone, not yet held against the samples. */
struct growth_check growth_by_kernel(const struct profile *profile);

/* Of `profile` it reads the period, the times, the flags and the counters. */
struct self_check self_check(const struct thread_times *times, const struct profile *profile);
