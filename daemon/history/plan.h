/* Which files answer a query. Where segments and a thinned file have the same time, it takes one.
 */
#pragma once

#include "daemon/history/selection.h"
#include "daemon/ipc/segment.h"

/* A sample that had to wait for its binary, or for a stalled daemon, lies in a later segment. */
#define LATENESS_NS (20 * NS_PER_SEC)

enum detail {
	DETAIL_FULL,	/* segments, where they are left */
	DETAIL_THINNED, /* thinned files, where they lie wholly within the range */
	DETAIL_SUMMARY, /* and of those, the summaries */
};

/* The store may change between two calls, so a plan goes by numbers. */
struct plan {
	enum detail detail;
	u64 next_number, last_number;
	u64 reached_ns; /* the end of the last file */
};

struct plan_step {
	const struct segment *file; /* NULL at the end */
	bool is_summary;
	u64 since_ns; /* what it has from before this has been read from other files */
};

/* For a selection whose range lies within what is held. */
struct plan plan_new(const segment_list *files, const struct selection *selection);

struct plan_step plan_next(struct plan *plan, const segment_list *files,
			   const struct selection *selection);
