/* A thread for work that may block, so that the event loop does not. It runs jobs in order. */
#pragma once

#include <sys/queue.h>

#include "lib/base/base.h"

/* Embedded in whatever the two functions work on. Both are called in the thread. */
struct job {
	void (*run)(struct job *job);
	void (*dispose)(struct job *job);

	TAILQ_ENTRY(job) link;
	bool queued, done, dropped;
};

struct thread_pool;

/* Starts the thread, which has to happen before the sandbox closes. */
struct thread_pool *thread_pool_new(const char *name);

/* Disposes of the dropped jobs and ends the thread, or does nothing for NULL. */
void thread_pool_free(struct thread_pool *thread_pool);

/* Has a job run. */
void thread_pool_submit(struct thread_pool *thread_pool, struct job *job);

/* Whether it has run, so that its results may be read. */
bool job_is_done(const struct job *job);

/* Whether it has been dropped: a long one should then cut its run short. */
bool job_is_dropped(const struct job *job);

/* Gives up a job, or NULL, whether it has run or not. */
void thread_pool_drop(struct thread_pool *thread_pool, struct job *job);
