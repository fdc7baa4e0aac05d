/* Turns the kernel's running totals for each thread into what was used within a recording. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/profile/profile.h"

struct ledger {
	struct pool accounts;
	u64 start_ns;
	u64 round;
	size_t unsettled; /* threads that have exited, and whose final figures are still to come */
};

/* Starts a ledger for a recording that began at `start_ns`. */
void ledger_init(struct ledger *ledger, u64 start_ns);

/* Frees what it holds. */
void ledger_release(struct ledger *ledger);

/*
 * Enters a report. If there is news, returns the thread, until the next call, and fills in the
 * figures of `usage`; a thread's first report is news even if they are zero. Otherwise NULL.
 */
const struct task_id *ledger_enter(struct ledger *ledger, const struct thread_event *report,
				   struct profile_usage *usage);

/* After a census, the next thread that it lacked but was not known to be gone; *at starts at 0. */
const struct task_id *ledger_next_missing(struct ledger *ledger, u32 *at);

/* Call after each census, to forget the threads that are gone. */
void ledger_end_round(struct ledger *ledger);
