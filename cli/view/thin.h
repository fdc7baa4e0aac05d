/* Makes fewer samples of a long profile in a way that keeps its timeline, unlike merge.h's. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Of a thread's samples with one state and reason, within each span of that length, one is drawn to
 * stand for all. So the totals of threads and states stay exact, and those of functions unbiased.
 * Waits that are longer than a span stay whole, and so do up to `most_stuck` that tell of a stall.
 */
void thin_samples(struct profile *profile, u64 span_ns, size_t most_stuck);
