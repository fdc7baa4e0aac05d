/* Chooses what the store thins or removes next (docs/history.md#thinning). It touches no file. */
#pragma once

#include "daemon/ipc/segment.h"

struct retention {
	u64 size, age_ns; /* the limits */
	u64 now_ns;
	u64 coming;	   /* bytes that need room */
	u64 open_number;   /* of the segment that is being written, or 0 */
	u64 own_number;	   /* of the first segment that this worker has written, or will */
	u64 unsent_number; /* of the first that a pusher still needs, or 0 */
	bool is_at_floor;  /* thinning the thinned files again has gained little */
	bool may_thin;
};

enum retention_action {
	RETAIN_ALL,
	RETAIN_REMOVE,
	RETAIN_THIN,
};

struct retention_step {
	enum retention_action action;
	size_t first, count; /* of the files */
	u64 size;	     /* for the thinned file */
	bool is_urgent;	     /* the store is over a limit */
};

struct retention_step retention_next(const segment_list *files, const struct retention *retention);

/* Whether the file at this place is a thinned one whose segments are not all there any more. */
bool retention_needs_thinned(const segment_list *files, size_t at);
