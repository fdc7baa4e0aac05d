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

/* Whether any of the patterns does. */
bool function_matches_any(const struct profile *profile, u32 function, const glob_list *globs);

/* These tell what the filters will do, of a profile that is still being read. */

/* Whether a profile_thread passes --pid, --tid and --thread. */
bool thread_passes(const struct view_options *options, const struct profile *profile, u32 thread);

/* For each sample false if a filter is sure to drop it; to be freed. */
bool *samples_may_pass(const struct profile *profile, const struct view_options *options);

/* Whether a function is taken out of a stack, which may have Python frames. */
bool function_is_hidden(const struct profile *profile, const struct view_options *options,
			u32 function, bool has_python);
