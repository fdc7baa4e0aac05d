/*
 * Threads for work on other people's files. Any call on such a file may never return, so no user
 * and no file system is given all the threads.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/ipc/channel.h"
#include "daemon/base/loop.h"

/* Embedded in whatever the functions work on. */
struct chore {
	u32 user, device; /* whose process has the file, and where it lies */
	/* Called in a thread, with its number and its channel to the monitor. */
	void (*run)(struct chore *chore, int thread, int channel);
	/* Called in the loop, last of all. Without `has_run`, it has been cancelled. */
	void (*finish)(struct chore *chore, bool has_run);
	/* Called in the loop if it hangs. Only a chore that has this is ever cancelled. */
	void (*hangs)(struct chore *chore);

	TAILQ_ENTRY(chore) link;
};

struct crew;

/* Starts a thread for each of CREW_SIZE channels; NULL, with the cause logged, if it cannot. */
struct crew *crew_new(sd_event *loop, const char *name, const int *channels);

/* Waits for the chores under way and cancels the others. If one hangs, it ends the process. */
void crew_free(struct crew *crew);

/* Has a chore run, before all that are waiting if it is urgent. */
void crew_submit(struct crew *crew, struct chore *chore, bool is_urgent);

/* Whether any chore is waiting for a thread. */
bool crew_has_backlog(struct crew *crew);

/* Call every few seconds. Finds the chores that hang, and cancels those that wait for them. */
void crew_check(struct crew *crew);
