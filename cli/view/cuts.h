/* What a table of functions has to know of the frames that shortened stacks no longer have. */
#pragma once

#include "cli/view/view.h"

struct cuts {
	/* Of struct view_cut. The thread is 0 unless the options' `stack_use` is USES_TOTALS. */
	struct pool pool;
	bool is_incomplete; /* there were too many */

	u32 *aliases, *seen_in;
	u32 walks;
};

/* Begins a pass over the profile's samples. */
void cuts_begin(struct cuts *cuts, const struct profile *profile,
		const struct view_options *options);

/* Adds a sample to the functions that a view would show in its stack, but not in `shortened`. */
void cuts_add(struct cuts *cuts, const struct profile *profile, const struct view_options *options,
	      const struct profile_sample *sample, u32 shortened);

/* Frees what it holds. */
void cuts_release(struct cuts *cuts);

/* Gives each group of a view its part of view->cuts. */
void cuts_distribute(struct view *view);
