/* Takes out of a view's profile what its options do not ask for. */
#pragma once

#include "cli/view/view.h"

/* Applies --pid, --tid and --thread. Fails with -ESRCH, after logging, if no thread is left. */
int filter_threads(struct view *view);

/* Applies --focus, and then --user-only. */
void filter_stacks(struct view *view);

/* Whether `name` matches the pattern or is the pattern itself, as "operator[]" would be. */
bool glob_matches(const char *glob, const char *name);
