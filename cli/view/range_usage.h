/* The kernel's accounting of a range of time, and which threads lived in it. */
#pragma once

#include "cli/view/range.h"

/* How far from an edge the cutter notes when threads ran. */
#define RANGE_EDGE_NS (2 * NS_PER_SEC)

/*
 * The accounting is read once a second. This keeps the readings within `part`, and divides
 * those across an edge. If too much would be a guess, it keeps none. The profile must still have
 * the start of the whole, and only the part's samples.
 */
void range_cut_usage(struct range_cutter *cutter, struct view *view, struct time_range part);

/* The time between the two thread scans around a moment, which may be that of the second. */
struct time_range scans_around(const struct profile *profile, u64 time_ns);
