/* A thread for work that may block, so that the event loop does not. It runs errands in order. */
#pragma once

#include <sys/queue.h>

#include "lib/base/base.h"

/* Embedded in whatever the two functions work on. Both are called in the thread. */
struct errand {
	void (*run)(struct errand *errand);
	void (*dispose)(struct errand *errand);

	TAILQ_ENTRY(errand) link;
	bool queued, done, dropped;
};

struct errands;

/* Starts the thread, which has to happen before the sandbox closes. */
struct errands *errands_new(const char *name);

/* Disposes of the dropped errands and ends the thread, or does nothing for NULL. */
void errands_free(struct errands *errands);

/* Has an errand run. */
void errands_submit(struct errands *errands, struct errand *errand);

/* Whether it has run, so that its results may be read. */
bool errand_is_done(const struct errand *errand);

/* Whether it has been dropped: a long one should then cut its run short. */
bool errand_is_dropped(const struct errand *errand);

/* Gives up an errand, or NULL, whether it has run or not. */
void errands_drop(struct errands *errands, struct errand *errand);
