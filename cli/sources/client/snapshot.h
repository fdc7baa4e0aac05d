/* A wall recording into memory, just long enough to see where every thread is. */
#pragma once

#include "cli/sources/target/target.h"
#include "lib/profile/profile.h"

/*
 * The profile, or NULL after logging. Tells whether its ids are those of our own /proc. `socket` is
 * as for connection_open().
 */
struct profile *snapshot_take(const struct target_options *target, const char *socket, bool titles,
			      bool *has_our_ids);
