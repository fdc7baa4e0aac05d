/* What the words in a function's name say about a wait within it. */
#pragma once

#include "lib/profile/profile.h"

enum name_hint {
	HINT_NONE,
	HINT_IDLE,    /* a scheduler or pool that has nothing to do */
	HINT_FETCH,   /* it returns with the next piece of work, as queue_pop() does */
	HINT_LOCK,    /* it takes a lock that the program has built itself */
	HINT_PUT,     /* it hands something on, and so waits for room */
	HINT_BARRIER, /* it waits for the slowest of its peers */
	HINT_LOOP,    /* a thread's or a server's main function */
	HINT_WORK,    /* it serves one request */
};

enum name_hint name_hint(const struct profile *profile, u32 function);

/* Whether a function only does the waiting or waking for its caller, as WaitLatch() does. */
bool name_is_plumbing(const struct profile *profile, u32 function);
