/* The names that the daemon would have given a module's code, had it had the debug file. */
#pragma once

#include "lib/profile/profile.h"

struct debug_names;

/* Reads them; NULL if no file of the module's build has symbols. */
struct debug_names *debug_names_read(const struct profile *profile,
				     const struct profile_module *module, bool may_download);

/* Frees them, or NULL. */
void debug_names_free(struct debug_names *names);

/*
 * The name for a frame that was recorded in a function of this name, or NULL if that stays. The
 * address is 0 if it was not kept. The result lasts as long as the names.
 */
const char *debug_names_find(struct debug_names *names, const char *recorded, bool is_unnamed,
			     u64 address);
