/*
 * Answers a "segment" request with one of the history's files as it stands. Files only grow, so a
 * place in one is a cursor that neither a late sample nor a step of the clock can get past.
 */
#pragma once

#include "daemon/history/history.h"
#include "lib/protocol/message.h"

struct segment_fetch {
	struct segment_id read; /* the client has it up to `offset`; none if its number is 0 */
	u64 offset;
	u64 since_ns; /* where a client that has none begins */
};

/* Reads the request of the user with the OWNER() `viewer`, or 0; 0, or -errno and why. */
int segment_fetch_parse(struct segment_fetch *fetch, const json_t *request, u32 viewer,
			struct error *error);

/* Appends the whole answer; for the store's thread. */
void segment_fetch_answer(const struct segment_fetch *fetch, const struct history *history,
			  struct buffer *out);
