/* A wall recording into memory, just long enough to see where every thread is. */
#pragma once

#include "cli/record/target.h"
#include "lib/profile/profile.h"

/*
 * Fills `profile`, and tells whether its ids are those of our own /proc. `socket` is as for
 * connection_open(). Returns 0, or a negative number after logging.
 */
int glimpse_take(const struct target_options *target, const char *socket, struct profile *profile,
		 bool *has_our_ids);
