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
	HINT_BORROW,  /* it takes one of a pool, even if by a queue; a search has it as HINT_LOCK */
	HINT_SERVER,  /* all that it calls, however deep, is for one request */
};

enum name_hint name_hint(const struct profile *profile, u32 function);

/* Judges a wait by the functions of its stack, which are given from the innermost on. */
struct hint_search {
	enum name_hint hint;
	int own;      /* the program's own functions so far */
	bool is_done; /* only a HINT_SERVER counts from here on */
};

/* Whether the next function is near enough to the wait for any hint of its to count. */
bool hint_search_is_near(const struct hint_search *search);

/* Takes in the next function's hint. True if that is the search's hint now. */
bool hint_search_add(struct hint_search *search, enum name_hint hint, bool is_own);

/* Whether a function only does the waiting or waking for its caller, as WaitLatch() does. */
bool name_is_plumbing(const struct profile *profile, u32 function);
