/*
 * A limit on what one thread allocates while it reads untrusted input. The functions of alloc.h and
 * free() keep the account, and never fail for it. Code whose input says how much it allocates asks
 * budget_allows() first.
 */
#pragma once

#include "lib/base/base.h"

/* Starts with only `extend`, or with all that is granted. */
struct budget {
	/* Asks for so many more bytes. */
	bool (*extend)(struct budget *budget, size_t bytes);
	size_t granted, used;
	size_t refused; /* the total that it could not get, or 0. From then on nothing is allowed */
};

/* Puts the calling thread under a budget, or with NULL under none. */
void budget_set(struct budget *budget);

/* Whether the thread may allocate so much more; always, if it has no budget. */
bool budget_allows(size_t size);

/* For the allocator: a block of malloc()'s, or NULL, has been made or is about to go. */
void budget_add(void *block);
void budget_remove(void *block);
