/*
 * Answers a "history" request. The store's thread reads one segment at a time, and the next only
 * when the client has nearly caught up, so queries take turns and each needs little memory.
 */
#pragma once

#include "daemon/history/history.h"
#include "daemon/sessions/snapshot_sink.h"
#include "lib/protocol/message.h"

struct query;

/*
 * Starts one for the user with the OWNER() `viewer`, or 0; NULL, and why for the user, if it
 * cannot. The last message is in the sink's `out` when its `finish` is called.
 */
struct query *query_start(struct history *history, const json_t *request, u32 viewer,
			  const struct snapshot_sink *sink, struct error *error);

/* Call when the sink's `out` has shrunk. */
void query_resume(struct query *query);

/* Ends a query at once, or does nothing for NULL. */
void query_free(struct query *query);
