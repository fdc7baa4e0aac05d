/* Flame graphs, for export and for diff. */
#pragma once

#include "cli/view/tree.h"

/*
 * Draws the differential graph of a tree that was made with label_printable(). `before` has for
 * each node the cost that ended there before, and `totals` says how that was scaled.
 */
void svg_write_diff(FILE *out, struct tree *tree, const struct view *view, const double *before,
		    const char *totals);
