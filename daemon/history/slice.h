/* Reads a selection out of the segments, one at a time, as the chunks of a recording. */
#pragma once

#include <limits.h>

#include "daemon/history/plan.h"

/* The first of these are stored with each chunk. */
enum slice_counter {
	SLICE_THROTTLED,
	SLICE_BUSY,
	SLICE_STEAL,
	SLICE_INTERRUPTS,
	SLICE_USAGE_LAG,
	SLICE_UNSWEPT,
	SLICE_STORED_COUNTERS,
	SLICE_SWEPT = SLICE_STORED_COUNTERS,
	SLICE_THINNED,
	SLICE_THINNED_PERIOD,
	SLICE_SUMMARIZED,
	SLICE_COUNTERS,
};

/* Starts with only its selection, whose range must lie within what is held. */
struct slice {
	struct selection selection;
	u64 samples, lost, period_ns;
	u64 wait_carry_ns; /* what the counts of the waits so far leave over */
	u64 accounted_ns;  /* until when the usage is known */
	u64 covered_ns;	   /* until when the files so far reach */
	u64 counts[SLICE_COUNTERS];
	char host[HOST_NAME_MAX + 1];
};

/*
 * Appends what it wants of a segment. For one that is damaged or torn, that is what lies before
 * the damage, and it returns a negative errno and why.
 */
int slice_add(struct slice *slice, const struct plan_step *step, int fd, struct buffer *out,
	      struct error *error);

/* Appends the counters, and the mark of a complete recording. */
void slice_finish(const struct slice *slice, struct buffer *out);
