/* Where the snapshots of a recording, or of a query of the history, go: to a client. */
#pragma once

#include "lib/base/buffer.h"

enum stop_reason {
	STOP_DURATION,
	STOP_REQUESTED,
	STOP_TARGETS_GONE,
	STOP_SHUTDOWN,
};

struct snapshot_sink {
	struct buffer *out;
	/* Called when `out` has grown. It must not free the recording or query. */
	void (*send)(void *context);
	/* Called after the last snapshot, in place of `send`. It must free the recording or query.
	 */
	void (*finish)(void *context, enum stop_reason reason);
	void *context;
};
