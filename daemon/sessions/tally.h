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

struct tally {
	u64 by_end[WALK_ENDS]; /* the delivered ones */
	u64 lost[LOSSES];
};

/* The names under which the reasons are published. */
const char *loss_name(enum loss loss);
const char *walk_end_name(enum walk_end end);

/* Sums over all reasons. */
u64 tally_delivered(const struct tally *tally);
u64 tally_lost(const struct tally *tally);

/* Adds one tally to another. */
void tally_add(struct tally *sum, const struct tally *tally);

/* Adds a tally to a profile's counters. */
void tally_publish(const struct tally *tally, struct profile *profile);
