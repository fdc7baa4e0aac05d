/* Which part of a sample lies in a range of time. Every cut of a profile goes by this rule. */
#pragma once

#include "lib/profile/profile.h"

/* When the wait began that a sample has seen. It ended at the sample's time. */
u64 wait_start(const struct profile *profile, const struct profile_sample *sample);

/*
 * Leaves of a sample the part after `after_ns` and until `until_ns`; false if there is none. A CPU
 * sample is a point in time. A wait is cut, and loses its waker if its end is cut off.
 */
bool sample_cut(struct profile *profile, struct profile_sample *sample, u64 after_ns, u64 until_ns);
