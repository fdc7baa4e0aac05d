/* Times as people type them, for --since and --until. */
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

struct when_text {
	char text[48];
};

/* A time in the local zone, in a form that can be typed back. */
struct when_text when_format(u64 time_ns);
