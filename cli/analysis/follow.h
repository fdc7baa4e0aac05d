/* Follows a wait from holder to holder, to a thread that ran or waited for something outside. */
#pragma once

#include "cli/view/idle/idle.h"

/* A longer chain ends unattributed. */
#define MAX_CHAIN 32

/* What one thread of a chain did at the moment. */
struct hop {
	u32 thread; /* a profile's thread */
	u32 stack;  /* or 0 */
	u32 state;  /* enum thread_state; unknown for a thread that was not recorded */
	u32 reason; /* enum wait_reason */
	u32 direction;
	u32 lock; /* string */
};

enum ending {
	ENDS_IN_THREAD,	  /* the last hop is the cause */
	ENDS_IN_DEADLOCK, /* the last hop waits for an earlier one, and none of them was woken */
	ENDS_UNKNOWN,	  /* whom the last hop waited for was not seen */
};

/* The first hop is the waiter. */
struct chain {
	struct hop hops[MAX_CHAIN];
	u32 length;
	enum ending ending;
	u32 peer;  /* who ended the last hop's wait: a thread that is no hop, a WAKER_ name, or 0 */
	u32 ahead; /* see struct holding; of the first hop */
};

struct follower;

/* Takes a view before its filters. Its samples must stay as they are until this is freed. */
struct follower *follower_new(struct view *view);

void follower_free(struct follower *follower);
DEFINE_CLEANUP(struct follower, follower_free)

const struct timelines *follower_timelines(const struct follower *follower);

enum judgement follower_judgement(const struct follower *follower, u32 sample);

typedef void chain_visitor(void *context, u32 sample, const struct chain *chain, u64 ns);

/* Divides each wait that `wanted` marks among chains, whose times add up to its part in `range`. */
void follow_waits(struct follower *follower, const bool *wanted, struct time_range range,
		  chain_visitor *visit, void *context);
