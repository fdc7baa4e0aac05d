/* Gets a batch to the server a profile at a time, and saves the cursor after each. */
#pragma once

#include "cli/push/batch.h"
#include "cli/push/cursor.h"
#include "cli/push/pyroscope.h"

struct sender {
	struct pyroscope server;
	struct cursor_file file;
	struct push_cursor cursor;
	u64 profiles, samples; /* that were accepted */
	u64 refused_samples;
	u64 batch_took_ns; /* the last one, to send */
	bool has_warned_of_size;
};

/*
 * Sends the rows from the cursor's on, with their times shifted. Returns 0 once each is accepted or
 * refused for good, -EINTR if told to stop, or another negative errno, logged, to try again later.
 */
int sender_send(struct sender *sender, const struct push_batch *batch, s64 shift_ns);
