/* Whom a wait was for, at each moment of it: in a convoy that changes while it lasts. */
#pragma once

#include "cli/view/idle/idle.h"

/* A stretch of a wait, and the thread that it was for. */
struct holding {
	u64 from_ns, until_ns;
	u32 thread; /* a profile's thread: also one of the WAKER_ names, or 0 for none */
	u32 stack;  /* from which that thread ended the stretch, or 0 */
	/*
	 * Where the lock has no name, the other waiter that got it next, or 0. That may be a link
	 * of a chain of locks: nothing tells it from a peer in one queue.
	 */
	u32 ahead;
};

struct holders;

struct holders *holders_new(const struct timelines *timelines, const struct judgements *judgements);

void holders_free(struct holders *holders);

/* For the wait with this number among the samples, at a time within it. */
struct holding holder_at(const struct holders *holders, u32 wait, u64 time_ns);
