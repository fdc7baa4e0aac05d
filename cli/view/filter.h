/* Takes out of a view's profile what its options do not ask for. */
#pragma once

#include "cli/view/view.h"

/* Applies --pid, --tid and --thread. Fails with -ESRCH, after logging, if no thread is left. */
int filter_threads(struct view *view);

/* Fails with -ENODATA, after logging, if an option asks for something that was not recorded. */
int filter_check(const struct view *view);

/* Applies the filters by stack and by attribute, then hide_frames(). */
void filter_samples(struct view *view);

/* Applies --user-only, and hides an interpreter's functions unless asked not to. */
void hide_frames(struct view *view);

/* For each sample whether it passes all filters but --active; to be freed. */
bool *samples_passing(const struct profile *profile, const struct view_options *options);

/* Drops the other samples. */
void samples_keep(struct profile *profile, const bool *wanted);

/* Whether a pattern matches a function, by its name, its bare name or as the tables show it. */
bool function_matches(const struct profile *profile, u32 function, const char *glob);

/* Whether any of the patterns does. */
bool function_matches_any(const struct profile *profile, u32 function, const glob_list *globs);

/* These tell what the filters will do, of a profile that is still being read. */

/* Whether a profile_thread passes --pid, --tid and --thread. */
bool thread_passes(const struct view_options *options, const struct profile *profile, u32 thread);

/* For each sample false if a filter is sure to drop it; to be freed. */
bool *samples_may_pass(const struct profile *profile, const struct view_options *options);

/* Whether a function is taken out of a stack, which may have script frames. */
bool function_is_hidden(const struct profile *profile, const struct view_options *options,
			u32 function, bool has_script);
