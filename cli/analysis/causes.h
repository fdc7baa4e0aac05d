/* What threads lost their time to: followed waits, added up by the thread at each chain's end. */
#pragma once

#include "cli/analysis/follow.h"

/* How the waits of a cause typically went: the chain that had the most of its time. */
struct typical_hop {
	u32 thread;
	u32 state, reason, direction;
	u32 place; /* the function that waited, or 0 */
	u32 lock;  /* string */
};

struct cause {
	u64 ns;
	enum ending ending;
	u32 peer;			 /* see struct chain */
	VECTOR(struct typical_hop) hops; /* the first is a waiter, and the last is the cause */
	/* Real threads, those with the most time first. */
	id_list waiters;
	id_list culprits; /* at the chain's end: several of one pool may have done the same */
	id_list ahead;	  /* who stood first in the queue, if much of the time was behind them */
	id_list stack;	  /* the functions of their heaviest call path, the outermost first */
	/* If the last hop has no sample: like `stack`, for the hop before it. */
	id_list waiter_stack;
	/* Strings, or 0: those that the first culprit and the waiters mostly had meanwhile. */
	u32 title, waiter_title;
	bool is_recorded; /* whether the last hop's thread has samples at any time */
	u32 place_count;  /* in how many functions the waiters waited */
	bool is_varied;	  /* some waiter never had the lock, or the holders, that `hops` have */
};

/* What a sentence tells of a chain before its culprit. */
struct way {
	u32 lock;    /* see named_lock() */
	u32 holders; /* equal for the same hops between the waiter and the culprit */
};

struct causes {
	VECTOR(struct cause) list; /* the costliest first */
	id_list waiters;	   /* of all of them */
	u64 lost_ns;		   /* their sum */
	u64 running_ns, idle_ns;   /* of the selected threads */
	u64 unjudged_ns;	   /* waits of which the stack or the state is not known */
	/* Those of the waits that may have been for work, if there are any. */
	struct causes *doubtful;
};

/* Where a thread without samples released a lock is telling. Where it sent such an answer is not.
 */
static inline bool waits_for_an_answer(enum wait_reason reason)
{
	return reason == WAIT_SOCKET || reason == WAIT_CHILD;
}

/* The string of the lock that a hop waited for, or 0 for an address, which tells a reader nothing.
 */
u32 named_lock(const struct profile *profile, const struct typical_hop *hop);

/* Whoever asks for waits by their reason has judged them. */
static inline bool counts_idle_as_lost(const struct view_options *options)
{
	return options->reasons && !options->active;
}

/*
 * Takes a view before its filters, and `selected` by sample. With `keeps_idle`, waits for work
 * count as lost too.
 */
struct causes causes_find(struct view *view, const bool *selected, bool keeps_idle);

/* Frees its lists. */
void cause_release(struct cause *cause);

void causes_release(struct causes *causes);
