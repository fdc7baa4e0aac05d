/*
 * Threads for work that may block, so that the event loop does not. A pool has to be made before
 * the sandbox closes. All its functions are for the event loop's thread.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/base/loop.h"

#define MAX_POOL_THREADS 16

/*
 * Embedded in whatever the functions work on. A job ends in one of two ways: it has `finish`, or
 * its owner polls job_is_done() and ends it with thread_pool_drop().
 */
struct job {
	/* Called in a thread of the pool. */
	void (*run)(struct job *job);
	/* Called in a thread of the pool, once the job has been dropped. */
	void (*dispose)(struct job *job);
	/* Called in the event loop, last of all. Without `has_run`, the job was cancelled. */
	void (*finish)(struct job *job, bool has_run);
	/* With `finish`: called in the event loop if it hangs. See thread_pool_check(). */
	void (*hangs)(struct job *job);
	u64 group;  /* for the pool's `admits` */
	int thread; /* the number of the one that runs it */

	TAILQ_ENTRY(job) link;
	bool queued, done, dropped;
};

struct thread_pool_options {
	const char *name;
	int threads;
	sd_event *loop; /* only for jobs with `finish` */
	/* Whether a job of a group may start beside the running ones. NULL admits all. */
	bool (*admits)(u64 group, const u64 *running, int count);
	/* How long thread_pool_free() waits before it ends the process; 0 for no limit. */
	int stop_timeout_seconds;
};

struct thread_pool;

/* Starts the threads; NULL, with the cause logged, if it cannot. */
struct thread_pool *thread_pool_start(const struct thread_pool_options *options);

/* A pool of one thread, which runs its jobs in order. */
struct thread_pool *thread_pool_new(const char *name);

/* Cancels the queued jobs that have `finish`, waits for all others, and frees the pool or NULL. */
void thread_pool_free(struct thread_pool *pool);

/* Queues a job, unless it is queued. Only in a pool of one thread may it still be running. */
void thread_pool_submit(struct thread_pool *pool, struct job *job);

/* The same, ahead of all that are queued. */
void thread_pool_submit_first(struct thread_pool *pool, struct job *job);

/* Gives up a job, or NULL, whether it has run or not. Only for a pool of one thread. */
void thread_pool_drop(struct thread_pool *pool, struct job *job);

/* Whether any job is waiting for a thread. */
bool thread_pool_has_backlog(struct thread_pool *pool);

/* Call every few seconds. Of the jobs with `hangs`, it tells the hung and cancels the blocked. */
void thread_pool_check(struct thread_pool *pool);

/* Whether it has run, so that its results may be read. */
bool job_is_done(const struct job *job);

/* Whether it has been dropped: a long one should then cut its run short. */
bool job_is_dropped(const struct job *job);
