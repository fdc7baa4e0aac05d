/* Finds the threads that do the same job: those of one program that share a start routine. */
#pragma once

#include "cli/view/view.h"

/*
 * For each group of a view by thread, the function that most of its stacks begin in, below the
 * runtime's own frames; 0 if none shows. To be freed. `aliases` are function_aliases().
 */
u32 *find_start_routines(const struct view *view, const u32 *aliases);
