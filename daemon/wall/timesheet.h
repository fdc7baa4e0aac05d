/* Makes the samples of a wall recording: their state, reason, waker and whole counts. */
#pragma once

#include "daemon/names/namer.h"
#include "daemon/samples/raw_sample.h"

struct timesheet;

/* A timesheet that adds to `profile`. */
struct timesheet *timesheet_new(struct profile *profile, struct namer *namer,
				const struct kernel *kernel);

/* Frees a timesheet, or NULL. */
void timesheet_free(struct timesheet *timesheet);

/* Adds a sample that has its time, thread and stack. A remainder is held back for now. */
void timesheet_add(struct timesheet *timesheet, const struct raw_sample *raw,
		   struct profile_sample sample);

/*
 * Adds each remainder under the thread's last stack in that state that is no long wait's. The
 * sample with that stack may still be waiting for a binary, so unless `all`, those that have none
 * yet are kept a little longer. A thread that ran but was never sampled gets a peer's stack, under
 * MARKER_UNSAMPLED.
 */
void timesheet_settle(struct timesheet *timesheet, bool all);
