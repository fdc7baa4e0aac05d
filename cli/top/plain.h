/* "top" without a screen: a table on stdout for each span. Each function returns 0 or -1. */
#pragma once

#include "cli/top/feed.h"
#include "cli/top/options.h"

/* Prints the spans of a replay, but for those in which nothing was recorded. */
int plain_replay(const struct top_options *options, struct timeline *timeline);

/* Prints the spans of a started feed as they pass, until it ends. */
int plain_follow(const struct top_options *options, struct feed *feed);
