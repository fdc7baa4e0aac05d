/* Folded lines, for export and for diff. */
#pragma once

#include "cli/view/tree.h"

/* A name as a frame of a folded line, to be freed: no reader takes a part of it for syntax. */
char *folded_spell(const char *name);

/*
 * Writes a line for each stack of a tree that was made with folded_spell(), in byte order.
 * With `before`, which has a figure for each node, that stands as a first count.
 */
void folded_write(FILE *out, const struct tree *tree, const struct view *view,
		  const double *before);
