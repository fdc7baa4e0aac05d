/* Servers with a known cause of lost time, each beside an idle pool. They run until they are
 * killed. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define WORKERS 6
#define IDLE_THREADS 8
#define SORTED 200000
#define MAPPED (256 << 20)

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static int own_lock;
static const char *argument;

struct role {
	char name[16];
	void (*round)(void);
	long pause_us;
};

FRAME void *play(void *context)
{
	const struct role *role = context;

	prctl(PR_SET_NAME, role->name);
	for (;;) {
		role->round();
		usleep(role->pause_us);
	}
	return NULL;
}

static void start(const char *name, int count, void (*round)(void), long pause_us)
{
	for (int i = 0; i < count; i++) {
		struct role *role = malloc(sizeof(*role));

		*role = (struct role){ .round = round, .pause_us = pause_us };
		snprintf(role->name, sizeof(role->name), count > 1 ? "%s-%d" : "%s", name, i % 100);
		start_thread_at(play, role);
	}
}

FRAME void next_job(void)
{
	pthread_mutex_lock(&queue_lock);
	for (;;)
		pthread_cond_wait(&has_job, &queue_lock);
}

static void serve(void)
{
	start("idle", IDLE_THREADS, next_job, 0);
	usleep(100000);
	wait_for_test();
}

FRAME void cache_lookup(void)
{
	pthread_mutex_lock(&cache_lock);
	spin(10000);
	pthread_mutex_unlock(&cache_lock);
}

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

FRAME void rebuild_index(void)
{
	static int keys[SORTED];

	for (int i = 0; i < SORTED; i++)
		keys[i] = (int)(i * 7919L % SORTED);
	qsort(keys, SORTED, sizeof(int), compare);
}

FRAME void evict_expired(void)
{
	pthread_mutex_lock(&cache_lock);
	FOR_MS (60)
		rebuild_index();
	pthread_mutex_unlock(&cache_lock);
}

/* Most waits are ended by the worker before, and nearly all their time is the janitor's. */
static void convoy(void)
{
	start("worker", WORKERS, cache_lookup, 2000);
	start("janitor", 1, evict_expired, 60000);
	serve();
}

/* For a benchmark: very many waits. */
static void brisk(void)
{
	start("worker", 64, cache_lookup, 500);
	start("janitor", 1, evict_expired, 600000);
	serve();
}

static void quiet(void)
{
	start("worker", WORKERS, cache_lookup, 50000);
	serve();
}

FRAME void rotate_log(void)
{
	pthread_mutex_lock(&log_lock);
	usleep(number(argument) * 1000);
	pthread_mutex_unlock(&log_lock);
}

FRAME void write_entry(void)
{
	pthread_mutex_lock(&cache_lock);
	pthread_mutex_lock(&log_lock);
	pthread_mutex_unlock(&log_lock);
	pthread_mutex_unlock(&cache_lock);
}

/* The workers wait for the writer, which waits for the rotator, which sleeps. */
static void chain(void)
{
	start("rotator", 1, rotate_log, 5000);
	usleep(20000);
	start("writer", 1, write_entry, 10000);
	usleep(20000);
	start("worker", WORKERS, cache_lookup, 2000);
	serve();
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	static int holding;

	pthread_mutex_lock(first);
	for (__sync_fetch_and_add(&holding, 1); __atomic_load_n(&holding, __ATOMIC_SEQ_CST) < 2;)
		usleep(1000);
	pthread_mutex_lock(second);
}

FRAME void cache_then_log(void)
{
	take_both(&cache_lock, &log_lock);
}

FRAME void log_then_cache(void)
{
	take_both(&log_lock, &cache_lock);
}

static void deadlock(void)
{
	start("left", 1, cache_then_log, 0);
	start("right", 1, log_then_cache, 0);
	usleep(100000);
	start("worker", WORKERS, cache_lookup, 2000);
	serve();
}

FRAME void read_table(void)
{
	pthread_rwlock_rdlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
}

FRAME void reload_table(void)
{
	pthread_rwlock_wrlock(&table_lock);
	burn(number(argument));
	pthread_rwlock_unlock(&table_lock);
}

static void rwlock(void)
{
	start("worker", WORKERS, read_table, 2000);
	start("loader", 1, reload_table, 40000);
	serve();
}

/* A lock of the program's own, which keeps no owner. */
INLINE void with_own_lock(long ms)
{
	while (__sync_lock_test_and_set(&own_lock, 2))
		syscall(SYS_futex, &own_lock, FUTEX_WAIT_PRIVATE, 2, NULL);
	burn(ms);
	__sync_lock_release(&own_lock);
	syscall(SYS_futex, &own_lock, FUTEX_WAKE_PRIVATE, 1);
}

FRAME void count_visit(void)
{
	with_own_lock(0);
}

FRAME void compact(void)
{
	with_own_lock(60);
}

static void futex(void)
{
	start("worker", WORKERS, count_visit, 2000);
	start("compactor", 1, compact, 40000);
	serve();
}

INLINE void with_file_lock(long ms)
{
	int fd = open("journal", O_CREAT | O_RDWR, 0600);

	check(fd >= 0 && flock(fd, LOCK_EX) == 0, "flock");
	burn(ms);
	close(fd);
}

FRAME void append(void)
{
	with_file_lock(0);
}

FRAME void back_up(void)
{
	with_file_lock(number(argument));
}

/* The holder is another process. */
static void file(void)
{
	if (fork() == 0) {
		prctl(PR_SET_PDEATHSIG, 9);
		play(&(struct role){ "backup", back_up, 40000 });
	}
	start("worker", WORKERS, append, 2000);
	serve();
}

FRAME void map_page(void)
{
	munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

/* Changing the protection of many pages holds the lock of the mappings all the while. */
FRAME void protect_heap(void)
{
	static void *heap;

	if (!heap) {
		heap = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		madvise(heap, MAPPED, MADV_NOHUGEPAGE);
		memset(heap, 1, MAPPED);
	}
	mprotect(heap, MAPPED, PROT_READ);
	mprotect(heap, MAPPED, PROT_READ | PROT_WRITE);
}

static void mappings(void)
{
	start("worker", WORKERS, map_page, 20000);
	start("collector", 1, protect_heap, 100);
	serve();
}

FRAME void compute(void)
{
	burn(10);
}

static void busy(void)
{
	start("worker", 1, compute, 0);
	serve();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = { { "convoy", convoy },	    { "quiet", quiet },	      { "chain", chain },
			  { "deadlock", deadlock }, { "rwlock", rwlock },     { "futex", futex },
			  { "file", file },	    { "mappings", mappings }, { "busy", busy },
			  { "brisk", brisk } };

	check(argc > 1, "usage: contention SCENARIO [MILLISECONDS]");
	argument = argc > 2 ? argv[2] : "60";
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (strcmp(argv[1], scenarios[i].name) == 0)
			scenarios[i].run();
	return 0;
}
