/* The two sides of "diff" as one view, for a format that draws both from one call tree. */
#pragma once

#include "cli/view/view.h"

/*
 * Each group, matched by its label, becomes two threads in a row: one with its stacks in views[0],
 * and one with those in views[1]. With `merges_groups` there is only one such pair. Counts are
 * multiplied by `count_factors`; values are whole numbers, and so are left to the reader to scale.
 * The result borrows the options of views[1]. Logs why if it gives NULL.
 */
struct view *view_join(const struct view *const views[2], const double count_factors[2],
		       bool merges_groups);
