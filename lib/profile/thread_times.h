/* Each thread's time by its samples and by the kernel's accounting, added up in bounded memory. */
#pragma once

#include "lib/profile/profile.h"

#define THREAD_TITLE_SIZE 64

struct thread_time {
	u64 tid, start_ns;
	char *label; /* "thread (process)", by its latest names or `title`; not yet safe to print */
	double samples;
	double running_ns; /* by the samples; in a memory profile, its bytes */
	double unknown_ns; /* lost, and perhaps running */
	double cpu_ns;	   /* by the kernel */
	double runs;	   /* how often it got a CPU */
	/* The start of the title with the most samples, of those under its latest program. */
	char title[THREAD_TITLE_SIZE];
	double title_weight;
	char program[16];
};

struct thread_times {
	struct pool threads; /* of struct thread_time */
	struct pool titles;  /* the weight of each title of each thread */
	/* Past a limit, the threads that ran least are only counted and added up. */
	struct thread_time dropped;
	u64 dropped_count;
	double most_dropped_ns;	    /* what any one thread may lack for that reason */
	struct thread_time unnamed; /* of threads that are not known */
	bool has_usage;
};

/* No times yet. */
void thread_times_init(struct thread_times *times);

/* Frees what it holds. */
void thread_times_release(struct thread_times *times);

/* Adds a profile's samples and usage. */
void thread_times_add(struct thread_times *times, const struct profile *profile);

/* Adds one thread's figures to another's. */
void thread_time_add(struct thread_time *sum, const struct thread_time *time);
