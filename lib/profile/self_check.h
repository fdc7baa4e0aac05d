/* Holds a recording's samples against the CPU time that the kernel has accounted to its threads. */
#pragma once

#include "lib/profile/thread_times.h"

enum check_result {
	CHECK_NOT_POSSIBLE, /* there is no accounting, or only a part of the samples */
	CHECK_AGREES,
	CHECK_THREADS_DIFFER, /* some do, but not the total */
	CHECK_TOTAL_DIFFERS,
};

struct self_check {
	enum check_result result;
	struct thread_time total;
	u32 threads_differing;
	struct thread_time worst; /* of those; its label lasts as long as the thread_times */
};

/* Of `profile` it reads the period, the times, the flags and the counters. */
struct self_check self_check(const struct thread_times *times, const struct profile *profile);
