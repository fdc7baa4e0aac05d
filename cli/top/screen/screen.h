/* "top" on a terminal. */
#pragma once

#include "cli/top/feed.h"
#include "cli/top/options.h"

/*
 * Shows a started feed, or else a replay, which it takes over, until the user quits. A replay's
 * feed only brings the signals. Returns 0, or -1 after logging.
 */
int screen_run(const struct top_options *options, struct feed *feed, struct timeline *replay);
