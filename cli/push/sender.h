/* Gets a batch to the server, a profile for each service, and saves the cursor after each request.
 */
#pragma once

#include "cli/push/batch.h"
#include "cli/push/retry.h"

struct sender {
	struct delivery delivery;
	struct spool spool;
	struct cursor_file file;
	struct push_cursor cursor;
	u64 batch_took_ns;     /* the last one, to send */
	unsigned int refusals; /* in a row */
	bool has_warned_of_size;
};

/*
 * Sends the rows from the cursor's on, with their times shifted. Returns 0 once each is accepted,
 * spooled or too old, -EINTR if told to stop, or another negative errno, logged, to try again
 * later.
 */
int sender_send(struct sender *sender, const struct push_batch *batch, s64 shift_ns);
