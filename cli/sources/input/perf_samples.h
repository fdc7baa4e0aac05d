/* Makes a profile of the samples that were read from perf's text, which may be of several events.
 */
#pragma once

#include "lib/base/log.h"
#include "lib/profile/profile.h"

struct perf_sample {
	u64 time_ns; /* as printed, or PERF_NO_TIME; once settled, on perf's clock or 0 */
	u64 sum_ns;  /* of the times of all records up to this one */
	u64 period;  /* in the event's own unit, or 0 */
	u32 pid, tid;
	u32 comm, event; /* strings of the profile */
	u32 stack;
	u32 cpu; /* plus one */
};

struct perf_samples {
	VECTOR(struct perf_sample) list;
	bool has_pids;
	u64 epoch_ns; /* what makes a time one since the epoch, or 0 */
};

/* Makes times of what was printed, which --reltime and --deltatime count from other moments. */
void perf_samples_settle_times(struct perf_samples *samples);

/* Adds the samples of one event, or of the likeliest if `event` is NULL. 0 or a negative errno. */
int perf_samples_add(const struct perf_samples *samples, const char *event, struct profile *profile,
		     struct error *error);
