#include "daemon/base/thread_pool.h"

#include <pthread.h>

#include "lib/base/alloc.h"

struct thread_pool {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t work;
	TAILQ_HEAD(, job) queue;
	bool stopping;
};

static void *serve(void *context)
{
	struct thread_pool *thread_pool = context;

	pthread_mutex_lock(&thread_pool->lock);
	while (!thread_pool->stopping || !TAILQ_EMPTY(&thread_pool->queue)) {
		struct job *job = TAILQ_FIRST(&thread_pool->queue);

		if (!job) {
			pthread_cond_wait(&thread_pool->work, &thread_pool->lock);
			continue;
		}

		bool dropped = job->dropped;

		TAILQ_REMOVE(&thread_pool->queue, job, link);
		job->queued = false;
		pthread_mutex_unlock(&thread_pool->lock);
		if (dropped) {
			job->dispose(job);
		} else {
			job->run(job);
			__atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
		}
		pthread_mutex_lock(&thread_pool->lock);
	}
	pthread_mutex_unlock(&thread_pool->lock);
	return NULL;
}

struct thread_pool *thread_pool_new(const char *name)
{
	struct thread_pool *thread_pool = xcalloc(1, sizeof(*thread_pool));

	pthread_mutex_init(&thread_pool->lock, NULL);
	pthread_cond_init(&thread_pool->work, NULL);
	TAILQ_INIT(&thread_pool->queue);
	if (pthread_create(&thread_pool->thread, NULL, serve, thread_pool) != 0)
		allocated(NULL);
	pthread_setname_np(thread_pool->thread, name);
	return thread_pool;
}

void thread_pool_free(struct thread_pool *thread_pool)
{
	if (!thread_pool)
		return;
	pthread_mutex_lock(&thread_pool->lock);
	thread_pool->stopping = true;
	pthread_cond_signal(&thread_pool->work);
	pthread_mutex_unlock(&thread_pool->lock);
	pthread_join(thread_pool->thread, NULL);
	free(thread_pool);
}

static void enqueue(struct thread_pool *thread_pool, struct job *job, bool dropped)
{
	pthread_mutex_lock(&thread_pool->lock);
	__atomic_store_n(&job->dropped, dropped, __ATOMIC_RELAXED);
	if (!job->queued)
		TAILQ_INSERT_TAIL(&thread_pool->queue, job, link);
	job->queued = true;
	pthread_cond_signal(&thread_pool->work);
	pthread_mutex_unlock(&thread_pool->lock);
}

void thread_pool_submit(struct thread_pool *thread_pool, struct job *job)
{
	enqueue(thread_pool, job, false);
}

void thread_pool_drop(struct thread_pool *thread_pool, struct job *job)
{
	if (job)
		enqueue(thread_pool, job, true);
}

bool job_is_done(const struct job *job)
{
	return __atomic_load_n(&job->done, __ATOMIC_ACQUIRE);
}

bool job_is_dropped(const struct job *job)
{
	return __atomic_load_n(&job->dropped, __ATOMIC_RELAXED);
}
