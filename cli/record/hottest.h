/* Where each thread of a wall recording spent its time, added up in bounded memory. */
#pragma once

#include "lib/profile/thread_times.h"

struct hottest {
	struct pool times; /* by thread and function */
	struct string_pool functions;
};

/* No times yet. */
void hottest_init(struct hottest *hottest);

/* Frees what it holds. */
void hottest_release(struct hottest *hottest);

/* Adds the samples of a profile, which may be a part of a recording. */
void hottest_add(struct hottest *hottest, const struct profile *profile);

/* The function of the program with most of a thread's time, or "". Not yet safe to print. */
const char *hottest_function(const struct hottest *hottest, const struct thread_time *thread);
