/* Loads what -i or --since names, with its times. */
#pragma once

#include "cli/top/options.h"

/* Fills in the timeline; 0, or a negative errno after logging. */
int replay_load(const struct top_options *options, struct timeline *timeline);
