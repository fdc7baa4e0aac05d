/*
 * What "why" finds, before it is added up: each wait in parts, and each part with its chain. From
 * these, the causes of any threads and range of time are mere sums.
 */
#pragma once

#include "cli/analysis/causes.h"

/* Past this many, the chains with the least time become CHAIN_OF_THE_REST. */
#define MAX_WAIT_CHAINS 50000
#define CHAIN_OF_THE_REST 0

struct wait_chain {
	/* With just this chain, whoever waited. It has no stacks, and no hops if it is the rest. */
	struct cause cause;
	/*
	 * The chains of one kind are one cause. But if the last hop ran, there is a cause for each
	 * call path that some thread mostly had.
	 */
	u32 kind;
	struct way way; /* all zero for a deadlock */
	bool is_doubtful;
	bool has_waiters_stack; /* its parts have, as the last hop's would say nothing */
};

struct wait_part {
	u64 ns;
	u32 chain;
	u32 stack; /* at the chain's end; never 0 */
};

/* Why a wait has no parts, and does not count as lost time. */
enum quiet_wait {
	QUIET_NOT,
	QUIET_IDLE,
	QUIET_UNJUDGED, /* the thread was blocked, and nothing says on what */
};

struct wait_parts {
	VECTOR(struct wait_chain) chains;
	VECTOR(struct wait_part) list; /* those of one wait follow one another in time */
	/* By a sample's origin; NULL if there was nothing to analyse. */
	u32 *first; /* its first part, and so the end of those before */
	u8 *quiet;  /* enum quiet_wait */
};

/* An `annotate` of view_options, whose `analysis` is a struct wait_parts that is all zero. */
void wait_parts_find(struct view *view);

/* Frees the lists. */
void wait_parts_release(struct wait_parts *parts);
