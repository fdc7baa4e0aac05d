#include "daemon/worker/errands.h"

#include <pthread.h>

#include "lib/base/alloc.h"

struct errands {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t work;
	TAILQ_HEAD(, errand) queue;
	bool stopping;
};

static void *serve(void *context)
{
	struct errands *errands = context;

	pthread_mutex_lock(&errands->lock);
	while (!errands->stopping || !TAILQ_EMPTY(&errands->queue)) {
		struct errand *errand = TAILQ_FIRST(&errands->queue);

		if (!errand) {
			pthread_cond_wait(&errands->work, &errands->lock);
			continue;
		}

		bool dropped = errand->dropped;

		TAILQ_REMOVE(&errands->queue, errand, link);
		errand->queued = false;
		pthread_mutex_unlock(&errands->lock);
		if (dropped) {
			errand->dispose(errand);
		} else {
			errand->run(errand);
			__atomic_store_n(&errand->done, true, __ATOMIC_RELEASE);
		}
		pthread_mutex_lock(&errands->lock);
	}
	pthread_mutex_unlock(&errands->lock);
	return NULL;
}

struct errands *errands_new(const char *name)
{
	struct errands *errands = xcalloc(1, sizeof(*errands));

	pthread_mutex_init(&errands->lock, NULL);
	pthread_cond_init(&errands->work, NULL);
	TAILQ_INIT(&errands->queue);
	if (pthread_create(&errands->thread, NULL, serve, errands) != 0)
		allocated(NULL);
	pthread_setname_np(errands->thread, name);
	return errands;
}

void errands_free(struct errands *errands)
{
	if (!errands)
		return;
	pthread_mutex_lock(&errands->lock);
	errands->stopping = true;
	pthread_cond_signal(&errands->work);
	pthread_mutex_unlock(&errands->lock);
	pthread_join(errands->thread, NULL);
	free(errands);
}

static void enqueue(struct errands *errands, struct errand *errand, bool dropped)
{
	pthread_mutex_lock(&errands->lock);
	__atomic_store_n(&errand->dropped, dropped, __ATOMIC_RELAXED);
	if (!errand->queued)
		TAILQ_INSERT_TAIL(&errands->queue, errand, link);
	errand->queued = true;
	pthread_cond_signal(&errands->work);
	pthread_mutex_unlock(&errands->lock);
}

void errands_submit(struct errands *errands, struct errand *errand)
{
	enqueue(errands, errand, false);
}

void errands_drop(struct errands *errands, struct errand *errand)
{
	if (errand)
		enqueue(errands, errand, true);
}

bool errand_is_done(const struct errand *errand)
{
	return __atomic_load_n(&errand->done, __ATOMIC_ACQUIRE);
}

bool errand_is_dropped(const struct errand *errand)
{
	return __atomic_load_n(&errand->dropped, __ATOMIC_RELAXED);
}
