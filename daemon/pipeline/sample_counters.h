/* Counts what became of samples. Every one that is taken is delivered or lost. */
#pragma once

#include "bpf/shared/unwind.h"
#include "lib/profile/profile.h"

enum loss {
	LOSS_RING_FULL,	  /* the daemon did not read the ring buffer in time */
	LOSS_STACK_MAP,	  /* its frames had been replaced in the stack map */
	LOSS_BACKLOG,	  /* too many were waiting for binaries to be read */
	LOSS_SLOW_CLIENT, /* the client was not reading */
	LOSS_UNFINISHED,  /* it was still waiting when the recording had to end */
	LOSSES,
};

struct sample_counters {
	u64 by_end[WALK_ENDS]; /* the delivered ones */
	u64 lost[LOSSES];
};

/* The names under which the reasons are published. */
const char *loss_name(enum loss loss);
const char *walk_end_name(enum walk_end end);

/* Sums over all reasons. */
u64 sample_counters_delivered(const struct sample_counters *counters);
u64 sample_counters_lost(const struct sample_counters *counters);

/* Adds one set of counters to another. */
void sample_counters_add(struct sample_counters *sum, const struct sample_counters *counters);

/* Adds them to a profile's counters. */
void sample_counters_publish(const struct sample_counters *counters, struct profile *profile);
