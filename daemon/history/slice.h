/* Reads a selection out of the segments, one at a time, as the chunks of a recording. */
#pragma once

#include <limits.h>

#include "daemon/history/selection.h"
#include "daemon/ipc/segment.h"

/* Starts with only its selection, whose range must lie within what is held. */
struct slice {
	struct selection selection;
	u64 samples, lost, throttled, period_ns;
	char host[HOST_NAME_MAX + 1];
};

/* Whether a segment may have samples of the range. */
bool slice_touches(const struct slice *slice, const struct segment *segment);

/*
 * Appends what it wants of a segment. For one that is damaged or torn, that is what lies before
 * the damage, and it returns a negative errno and why.
 */
int slice_add(struct slice *slice, const struct segment *segment, int fd, struct buffer *out,
	      struct error *error);

/* Appends the counters, and the mark of a complete recording. */
void slice_finish(const struct slice *slice, struct buffer *out);
