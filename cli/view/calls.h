/* The exact call counts of a recording made with --count. */
#pragma once

#include "cli/view/view.h"

/* Warns of what the recording knows to be wrong with its counts. */
void calls_warn(const struct profile *profile);

/* Lists view->counted, and sets view->divisor. Returns 0, or a negative errno after logging. */
int calls_prepare(struct view *view);

/*
 * Gives each group its calls. A counted function that is to be listed but is in none of the
 * group's stacks gets a cell without weight, whose stack is only that function.
 */
void calls_distribute(struct view *view);

/* Whether a function is a part of the kernel's handling of a probe. */
bool function_serves_probe(const struct profile *profile, u32 function);

/* For each sample whether it was taken in a probe, to be freed; NULL if there were no probes. */
bool *calls_find_probes(const struct profile *profile);
