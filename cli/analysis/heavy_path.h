/* One call path that stands for many. */
#pragma once

#include "cli/view/idle/timelines.h"

struct weighted_path {
	u32 path;
	u64 ns;
};

/*
 * From the outermost function on, takes the callee with the most time for as long as that has
 * `least_share` of all. Paths that are empty do not count.
 */
u32 heavy_path(const struct timelines *timelines, const struct weighted_path *paths, size_t count,
	       double least_share);

/* A path up to the last of the program's functions that does more than wait or wake. */
u32 path_without_plumbing(const struct timelines *timelines, u32 path);

/* Builtins and extensions wait for the script that calls them. Other paths stay as they are. */
u32 path_to_script(const struct timelines *timelines, u32 path);
