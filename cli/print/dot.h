/* What every graph for Graphviz has. */
#pragma once

#include "lib/base/base.h"

/* Opens a directed graph of this name, and sets the style of its nodes and edges. */
void dot_begin(FILE *out, const char *name);

/* Writes raw text as one line of a quoted label, cut to a readable width. */
void dot_put_line(FILE *out, const char *raw);
