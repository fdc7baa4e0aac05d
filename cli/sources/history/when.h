/* Times as people type them, for --since, --until, --from and --to. */
#pragma once

#include "lib/base/log.h"

struct time_range {
	u64 since_ns, until_ns; /* since the epoch */
};

/*
 * Reads a range in the local time zone; `until` may be NULL, for now. Returns 0, -EINVAL for what
 * is no time, or -EDOM for what could be several, and why for the user.
 */
int when_parse_range(const char *since, const char *until, u64 now_ns, struct time_range *range,
		     struct error *error);

/*
 * Reads a range within a source: each edge is a time after the source's start, a reading of the
 * clock, or NULL for no limit. A time of day without a date is the one nearest to the source.
 * Returns 0 or a negative errno. The range may be empty, or lie outside the source.
 */
int when_parse_part(const char *from, const char *to, struct time_range source, u64 now_ns,
		    struct time_range *range, struct error *error);

/* Whether some source could take this as such an edge. */
bool when_is_edge(const char *typed);

#define WHEN_EDGE_FORMS                                                                            \
	"a time after the input's start, such as 3s or 1m30s, or a time of day such as 03:12:05 or 2026-12-24T03:12:00Z"

/* False for a time of a clock that began at boot, as perf's does: no machine is up for 20 years. */
static inline bool when_is_time_of_day(u64 time_ns)
{
	return time_ns > 20ULL * 365 * 86400 * NS_PER_SEC;
}

struct when_text {
	char text[48];
};

/* A time in the local zone, in a form that can be typed back. */
struct when_text when_format(u64 time_ns);
