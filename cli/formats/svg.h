/* Flame graphs, for export and for diff. */
#pragma once

#include "cli/view/tree.h"

/*
 * Draws a tree that was made with label_printable(). With `before`, which has for each node the
 * cost that ended there before, it draws the differential graph.
 */
void svg_write(FILE *out, struct tree *tree, const struct view *view, const double *before);
