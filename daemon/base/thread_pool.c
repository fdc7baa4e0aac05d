#include "daemon/base/thread_pool.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/log.h"

/* A job hangs if it uses no CPU time between checks. One that is only long uses some. */
#define STILL_CHECKS_TO_HANG 2

TAILQ_HEAD(job_queue, job);

struct pool_thread {
	struct thread_pool *pool;
	pthread_t id;
	pthread_cond_t work;
	struct job *job; /* or NULL while it is idle */
	/* Of that job, which may free itself: */
	u64 group;
	void (*hangs)(struct job *job);
	bool disposes;
	u64 cpu_ns; /* at the last check */
	u32 still_checks;
};

struct thread_pool {
	struct thread_pool_options options;
	pthread_mutex_t lock;
	struct job_queue queue, finished;
	bool stopping;
	int finished_fd;
	sd_event_source *reader;
	struct pool_thread threads[MAX_POOL_THREADS];
	int size, busy;
};

static bool is_hung(const struct pool_thread *thread)
{
	return thread->still_checks >= STILL_CHECKS_TO_HANG;
}

/* Whether a job may start beside those that run, or beside those of them that hang. */
static bool has_room(const struct thread_pool *pool, const struct job *job, bool only_hung)
{
	u64 running[MAX_POOL_THREADS];
	int count = 0;

	for (int i = 0; i < pool->size; i++)
		if (pool->threads[i].job && (!only_hung || is_hung(&pool->threads[i])))
			running[count++] = pool->threads[i].group;
	return count < pool->size &&
	       (!pool->options.admits || pool->options.admits(job->group, running, count));
}

static void unqueue(struct thread_pool *pool, struct job *job)
{
	TAILQ_REMOVE(&pool->queue, job, link);
	job->queued = false;
}

/*
 * Returns the thread, which is to be woken. It is the first idle one, so that the others' stacks
 * and heaps stay untouched.
 */
static struct pool_thread *assign(struct thread_pool *pool, struct job *job)
{
	struct pool_thread *thread = pool->threads;

	while (thread->job)
		thread++;
	unqueue(pool, job);
	job->thread = (int)(thread - pool->threads);
	thread->job = job;
	thread->group = job->group;
	thread->hangs = job->hangs;
	thread->disposes = job->dropped;
	thread->cpu_ns = 0;
	pool->busy++;
	return thread;
}

static void assign_queued(struct thread_pool *pool)
{
	const struct job *refused = NULL;

	for (struct job *job = TAILQ_FIRST(&pool->queue), *next; job && pool->busy < pool->size;
	     job = next) {
		next = TAILQ_NEXT(job, link);
		if (refused && refused->group == job->group)
			continue;
		if (has_room(pool, job, false))
			pthread_cond_signal(&assign(pool, job)->work);
		else
			refused = job;
	}
}

/* Called with the lock, which it gives up meanwhile. */
static void run_assigned(struct pool_thread *thread)
{
	struct thread_pool *pool = thread->pool;
	struct job *job = thread->job;
	bool finishes = job->finish;

	pthread_mutex_unlock(&pool->lock);
	if (thread->disposes) {
		job->dispose(job);
	} else {
		job->run(job);
		__atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
	}
	pthread_mutex_lock(&pool->lock);
	thread->job = NULL;
	thread->still_checks = 0;
	pool->busy--;
	assign_queued(pool);
	if (!finishes)
		return;
	TAILQ_INSERT_TAIL(&pool->finished, job, link);
	/* The event loop may take this CPU at once, and needs the lock. */
	pthread_mutex_unlock(&pool->lock);
	eventfd_write(pool->finished_fd, 1);
	pthread_mutex_lock(&pool->lock);
}

static void wake_all(struct thread_pool *pool)
{
	for (int i = 0; i < pool->size; i++)
		pthread_cond_signal(&pool->threads[i].work);
}

static void *serve(void *context)
{
	struct pool_thread *self = context;
	struct thread_pool *pool = self->pool;

	pthread_mutex_lock(&pool->lock);
	while (self->job || !pool->stopping || !TAILQ_EMPTY(&pool->queue)) {
		if (self->job)
			run_assigned(self);
		else
			pthread_cond_wait(&self->work, &pool->lock);
	}
	wake_all(pool);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void finish_all(struct job_queue *jobs, bool have_run)
{
	for (struct job *job = TAILQ_FIRST(jobs), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		job->finish(job, have_run);
	}
}

static int on_finished(UNUSED sd_event_source *source, int fd, UNUSED u32 events, void *context)
{
	struct job_queue finished = TAILQ_HEAD_INITIALIZER(finished);
	struct thread_pool *pool = context;
	eventfd_t count;

	pthread_mutex_lock(&pool->lock);
	eventfd_read(fd, &count);
	TAILQ_CONCAT(&finished, &pool->finished, link);
	pthread_mutex_unlock(&pool->lock);
	finish_all(&finished, true);
	return 0;
}

/* Returns 0 or an errno. */
static int add_thread(struct thread_pool *pool)
{
	struct pool_thread *thread = &pool->threads[pool->size];

	thread->pool = pool;
	pthread_cond_init(&thread->work, NULL);

	int error = pthread_create(&thread->id, NULL, serve, thread);

	if (error)
		return error;
	pthread_setname_np(thread->id, pool->options.name);
	pool->size++;
	return 0;
}

struct thread_pool *thread_pool_start(const struct thread_pool_options *options)
{
	struct thread_pool *pool = xcalloc(1, sizeof(*pool));

	pool->options = *options;
	pthread_mutex_init(&pool->lock, NULL);
	TAILQ_INIT(&pool->queue);
	TAILQ_INIT(&pool->finished);
	pool->finished_fd = options->loop ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;

	int error = options->loop && pool->finished_fd < 0 ? errno : 0;

	while (!error && pool->size < MIN(options->threads, MAX_POOL_THREADS))
		error = add_thread(pool);
	if (error) {
		log_info("cannot start the thread %s: %s", options->name, strerror(error));
		thread_pool_free(pool);
		return NULL;
	}
	if (options->loop)
		pool->reader = reader_new(options->loop, pool->finished_fd, on_finished, pool);
	return pool;
}

struct thread_pool *thread_pool_new(const char *name)
{
	return allocated(
		thread_pool_start(&(struct thread_pool_options){ .name = name, .threads = 1 }));
}

static void join_threads(const struct thread_pool *pool)
{
	int timeout = pool->options.stop_timeout_seconds;
	/* ThreadSanitizer does not know the join that takes another clock. */
	struct timespec deadline = { .tv_sec = (time_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SEC) +
					       timeout };

	for (int i = 0; i < pool->size; i++) {
		if (!timeout) {
			pthread_join(pool->threads[i].id, NULL);
		} else if (pthread_timedjoin_np(pool->threads[i].id, NULL, &deadline) != 0) {
			/* That thread would still use what is about to be freed. */
			log_info("the thread %s is still waiting for a file; ending without it",
				 pool->options.name);
			_exit(EXIT_SUCCESS);
		}
	}
}

/* Moves the queued jobs that pass a test to another list. */
static void take_queued(struct thread_pool *pool, struct job_queue *taken,
			bool (*test)(const struct thread_pool *pool, const struct job *job))
{
	for (struct job *job = TAILQ_FIRST(&pool->queue), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (!test(pool, job))
			continue;
		unqueue(pool, job);
		TAILQ_INSERT_TAIL(taken, job, link);
	}
}

static bool can_be_cancelled(UNUSED const struct thread_pool *pool, const struct job *job)
{
	return job->finish;
}

void thread_pool_free(struct thread_pool *pool)
{
	struct job_queue cancelled = TAILQ_HEAD_INITIALIZER(cancelled);

	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	take_queued(pool, &cancelled, can_be_cancelled);
	wake_all(pool);
	pthread_mutex_unlock(&pool->lock);
	join_threads(pool);
	finish_all(&pool->finished, true);
	finish_all(&cancelled, false);
	sd_event_source_disable_unref(pool->reader);
	closep(&pool->finished_fd);
	free(pool);
}

static void enqueue(struct thread_pool *pool, struct job *job, bool is_first, bool dropped)
{
	pthread_mutex_lock(&pool->lock);
	__atomic_store_n(&job->dropped, dropped, __ATOMIC_RELAXED);
	if (!job->queued && is_first)
		TAILQ_INSERT_HEAD(&pool->queue, job, link);
	else if (!job->queued)
		TAILQ_INSERT_TAIL(&pool->queue, job, link);
	job->queued = true;

	struct pool_thread *thread = has_room(pool, job, false) ? assign(pool, job) : NULL;

	pthread_mutex_unlock(&pool->lock);
	/* Woken any sooner, it would run only to wait for the lock. */
	if (thread)
		pthread_cond_signal(&thread->work);
}

void thread_pool_submit(struct thread_pool *pool, struct job *job)
{
	enqueue(pool, job, false, false);
}

void thread_pool_submit_first(struct thread_pool *pool, struct job *job)
{
	enqueue(pool, job, true, false);
}

void thread_pool_drop(struct thread_pool *pool, struct job *job)
{
	if (job)
		enqueue(pool, job, false, true);
}

bool thread_pool_has_backlog(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);

	bool has_backlog = !TAILQ_EMPTY(&pool->queue);

	pthread_mutex_unlock(&pool->lock);
	return has_backlog;
}

/* Returns whether it has only now turned out to hang. */
static bool check_thread(struct pool_thread *thread)
{
	clockid_t clock;

	if (!thread->job || is_hung(thread) || pthread_getcpuclockid(thread->id, &clock) != 0)
		return false;

	u64 cpu_ns = clock_ns(clock);

	thread->still_checks = cpu_ns == thread->cpu_ns ? thread->still_checks + 1 : 0;
	thread->cpu_ns = cpu_ns;
	return is_hung(thread);
}

static bool waits_for_hung(const struct thread_pool *pool, const struct job *job)
{
	return job->hangs && !has_room(pool, job, true);
}

void thread_pool_check(struct thread_pool *pool)
{
	struct job_queue cancelled = TAILQ_HEAD_INITIALIZER(cancelled);
	struct job *hung[MAX_POOL_THREADS];
	int count = 0;

	pthread_mutex_lock(&pool->lock);
	for (int i = 0; i < pool->size; i++)
		if (check_thread(&pool->threads[i]) && pool->threads[i].hangs)
			hung[count++] = pool->threads[i].job;
	take_queued(pool, &cancelled, waits_for_hung);
	pthread_mutex_unlock(&pool->lock);
	for (int i = 0; i < count; i++)
		hung[i]->hangs(hung[i]);
	finish_all(&cancelled, false);
}

bool job_is_done(const struct job *job)
{
	return __atomic_load_n(&job->done, __ATOMIC_ACQUIRE);
}

bool job_is_dropped(const struct job *job)
{
	return __atomic_load_n(&job->dropped, __ATOMIC_RELAXED);
}
