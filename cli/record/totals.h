/*
 * What "record" tells of a recording, added up as it passes. Samples and stacks are not kept, so
 * memory does not grow with its length.
 */
#pragma once

#include "cli/record/advice.h"
#include "cli/record/hottest.h"
#include "cli/sources/symbols/missing_symbols.h"
#include "lib/encoding/decoder.h"
#include "lib/profile/quality.h"
#include "lib/profile/thread_times.h"

struct totals {
	struct profile *sums; /* the times, the period and the counters */
	struct thread_times threads;
	struct hottest hottest; /* for wall time */
	struct profile_quality quality;
	double running, probing; /* samples, while functions are counted */
	struct advice advice;
	bool began_empty;      /* the target had no thread that the user may see */
	u64 children_left_out; /* of the processes of --pid */
	struct missing_symbols missing_symbols;

	struct profile
		*segment; /* the latest, with the samples and usage that are not added up yet */
	struct decoder *decoder;
};

/* Totals of nothing. */
struct totals *totals_new(void);

/* Frees them, or NULL. */
void totals_free(struct totals *totals);
DEFINE_CLEANUP(struct totals, totals_free)

/* Adds a chunk, with the results of decoder_add(). Only times and counters are then up to date. */
int totals_add_chunk(struct totals *totals, const struct chunk *chunk, struct error *error);

/* Brings the rest up to date. */
void totals_settle(struct totals *totals);

/* Adds a whole profile. */
void totals_add_profile(struct totals *totals, const struct profile *profile);
