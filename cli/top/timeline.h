/*
 * A profile with its times, and its boundaries: the moments at which a span may begin or end. They
 * are its thread scans, so that the kernel's accounting fits a span exactly, or else whole seconds.
 */
#pragma once

#include "cli/top/slice.h"

/* How far back a sparkline goes, and a live span can. */
#define MINUTE_NS (60 * NS_PER_SEC)

/* All zero is none. */
struct timeline {
	struct profile *profile;
	u64 resumed_ns;	      /* the end of its last gap, which no span crosses */
	struct profile *near; /* of a long one, the part that was last asked for */
};

/* Frees the profiles, and leaves it none. */
void timeline_release(struct timeline *timeline);

/* The last boundary up to a time, or else the start. */
u64 timeline_boundary(const struct timeline *timeline, u64 time_ns);

/* The last boundary of all. */
u64 timeline_end(const struct timeline *timeline);

/* The first boundary after a time, or else the last of all. */
u64 timeline_next(const struct timeline *timeline, u64 time_ns);

/* The span that ends at a boundary and is about so long, or with 0 as long as it can be. */
struct time_range timeline_span(const struct timeline *timeline, u64 until_ns, u64 length_ns);

/* The first boundary that lies about `length_ns` or more after another; 0 if there is none. */
u64 timeline_ahead(const struct timeline *timeline, u64 since_ns, u64 length_ns);

/* A profile with all of a span and the minute before, and not much more; until the next call. */
struct profile *timeline_around(struct timeline *timeline, struct time_range span);
