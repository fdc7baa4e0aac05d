/* Takes out of a view's profile what its options do not ask for. */
#pragma once

#include "cli/view/view.h"

/* Applies --pid, --tid and --thread. Fails with -ESRCH, after logging, if no thread is left. */
int filter_threads(struct view *view);

/* Applies --state. Fails with -ENODATA, after logging, if it asks for waits that were not recorded.
 */
int filter_states(struct view *view);

/* Applies --focus, then --user-only, and hides the interpreter's functions unless asked not to. */
void filter_stacks(struct view *view);

/* Whether a pattern matches a function, by its name, its bare name or as the tables show it. */
bool function_matches(const struct profile *profile, u32 function, const char *glob);
