/* --from and --to: cuts a profile down to a range of time, by the rule of the HTML page. */
#pragma once

#include "cli/view/options.h"

#define ALL_TIME ((struct time_range){ 0, UINT64_MAX })

/* A sample of a running thread. */
struct run {
	u64 tid, time_ns, ns;
};

/* All zero but `options` is a new one. */
struct range_cutter {
	const struct view_options *options;
	/* As given, and with an edge that reaches the source's end left open. */
	struct time_range asked, kept;
	size_t done;  /* the samples before this one are cut; whoever moves samples corrects it */
	double carry; /* of the counts that were rounded */
	bool lacks_times, had_samples;
	/* When threads ran near the edges, which tells how to divide the kernel's accounting. */
	VECTOR(struct run) runs;
};

void range_cutter_release(struct range_cutter *cutter);
#define AUTO_RANGE_CUTTER CLEANUP(range_cutter_release)

/*
 * Cuts the samples that were added since the last call, so that memory grows only with the range.
 * True if the range's start has moved past all earlier ones, as a time of day can in a long source.
 */
bool range_cut_new_samples(struct range_cutter *cutter, struct profile *profile);

/* Once all is read: checks the range and settles `kept`. 0, or a negative errno after logging. */
int range_check(struct range_cutter *cutter, const struct profile *profile);

/* The same for a view, which gets that range. */
int range_settle(struct range_cutter *cutter, struct view *view);

/* Leaves of the view's profile only what is true of its range. */
void range_apply(struct range_cutter *cutter, struct view *view);

/*
 * Leaves of a sample its part in a range, or returns false if it has none. A CPU sample is a
 * moment. A wall sample is a stretch that ends at its time, and its count may become a fraction.
 */
bool range_cut_sample(const struct profile *profile, struct time_range range,
		      struct profile_sample *sample);
