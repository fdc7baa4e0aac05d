/* What "thprofctl outliers" finds in the same input, whatever the page's view is grouped by. */
#pragma once

#include "cli/analysis/outliers.h"
#include "cli/formats/html/lanes.h"

struct findings {
	struct outliers outliers; /* their groups are lanes */
	u32 *peer_sets;		  /* by lane: equal for peers, and 0 for a thread that has none */
};

/* `aliases` are function_aliases(). */
struct findings findings_make(const struct view *view, const struct lanes *lanes,
			      const u32 *aliases);

/* Frees the arrays. */
void findings_release(struct findings *findings);
