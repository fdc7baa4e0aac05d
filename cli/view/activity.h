/* Adds up the accounting and the waits of each group. */
#pragma once

#include "cli/view/waits.h"

/* What the threads of a group did. A thread's load is its CPU time, or failing that its cost. */
struct activity {
	u32 threads;
	bool has_usage;
	double cpu_ns, runqueue_ns, voluntary, involuntary;
	double load, least_load, most_load;
	u32 pid, busiest_tid; /* the pid is 0 if the threads have several */
	struct wall_split split;
};

/* An entry for each group, to be freed. */
struct activity *measure_groups(const struct view *view);
