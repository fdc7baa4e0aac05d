/* Turns the kernel's running totals for each thread into what was used within a recording. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/profile/profile.h"

/* A thread that runs meets a sample within this many periods. */
#define PERIODS_TO_A_SAMPLE 2

struct thread_usage {
	struct pool accounts;
	VECTOR(u32) news; /* the accounts with usage that has not been taken */
	size_t news_taken;
	struct profile_usage overflow; /* that of exited threads, past the limit of such accounts */
	u64 start_ns, until_ns, period_ns;
	u64 round;
	size_t unsettled; /* threads that have exited, and whose final figures are still to come */
};

/* Starts a ledger for a recording. Its caller lowers `until_ns` if that ends early. */
void thread_usage_init(struct thread_usage *thread_usage, u64 start_ns, u64 until_ns,
		       u64 period_ns);

/* Frees what it holds. */
void thread_usage_release(struct thread_usage *thread_usage);

/* Enters a report, and books what is new in it at `time_ns`. */
void thread_usage_add(struct thread_usage *thread_usage, const struct thread_event *report,
		      u64 time_ns);

/* Call after each thread scan. The threads that it lacked are gone, and are soon forgotten. */
void thread_usage_end_scan(struct thread_usage *thread_usage, u64 time_ns);

/*
 * Takes the usage of a thread that is new or has changed; false if there is none. Usage adds up
 * until it is taken. *task holds until the next call, and is NULL for threads that are not known.
 */
bool thread_usage_take(struct thread_usage *thread_usage, const struct task_id **task,
		       struct profile_usage *usage);
