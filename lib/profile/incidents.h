/* The incidents of a profile. */
#pragma once

#include "lib/profile/profile.h"

static inline u64 incident_start(const struct profile_incident *incident)
{
	return incident->example.time_ns - incident->example.ns;
}

/* Sorts them by their start, and keeps only the last word on each. */
void incidents_settle(struct profile *profile);
