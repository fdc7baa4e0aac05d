/* Threads that wait for each other. */
#include <semaphore.h>

#include "tests/workloads/workload.h"

#define CONSUMERS 3
#define ITEMS 60

static int queue[2];
static sem_t ready;
static pthread_barrier_t together;
static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;

static void named(void *(*function)(void *), const char *name, pthread_t *thread)
{
	*thread = start_thread_at(function, NULL);
	pthread_setname_np(*thread, name);
}

static void run_pool(void *(*function)(void *), const char *stem, void *(*leader)(void *))
{
	pthread_t threads[CONSUMERS + 1];
	int count = CONSUMERS;
	char name[16];

	for (int i = 0; i < CONSUMERS; i++) {
		snprintf(name, sizeof(name), "%s-%d", stem, i);
		named(function, name, &threads[i]);
	}
	if (leader)
		named(leader, "producer", &threads[count++]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

FRAME void *produce(void *unused)
{
	for (int i = 0; i < ITEMS; i++) {
		burn(3);
		check(write(queue[1], "x", 1) == 1, "write");
	}
	close(queue[1]);
	return unused;
}

FRAME void *consume(void *unused)
{
	char item;

	while (read(queue[0], &item, 1) == 1)
		spin(1000);
	return unused;
}

/* A slow producer starves its consumers. A pipe's readers also wake each other, at its end. */
static void starved(char **arguments)
{
	(void)arguments;
	check(pipe(queue) == 0, "pipe");
	run_pool(consume, "consumer", produce);
}

FRAME void *contend(void *unused)
{
	pthread_barrier_wait(&together);
	for (int i = 0; i < ITEMS / CONSUMERS; i++) {
		pthread_mutex_lock(&ledger);
		usleep(3000);
		pthread_mutex_unlock(&ledger);
		usleep(200);
	}
	return unused;
}

/* Each sleeps with the lock that the others want. */
static void convoy(char **arguments)
{
	(void)arguments;
	pthread_barrier_init(&together, NULL, CONSUMERS);
	run_pool(contend, "locker", NULL);
}

INLINE void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&together);
	sem_post(&ready);
	pthread_mutex_lock(second);
}

FRAME void *accounts_then_ledger(void *unused)
{
	lock_both(&accounts, &ledger);
	return unused;
}

FRAME void *ledger_then_accounts(void *unused)
{
	lock_both(&ledger, &accounts);
	return unused;
}

FRAME void *idle(void *unused)
{
	sem_post(&ready);
	sleep(3600);
	return unused;
}

FRAME void *busy(void *unused)
{
	sem_post(&ready);
	for (;;)
		spin(1000000);
	return unused;
}

/* A deadlock, so many idle threads, and so many busy ones. */
static void stuck(char **arguments)
{
	long idlers = number(arguments[0]), spinners = number(arguments[1]);
	pthread_t thread;

	sem_init(&ready, 0, 0);
	pthread_barrier_init(&together, NULL, 2);
	named(accounts_then_ledger, "deposit", &thread);
	named(ledger_then_accounts, "audit", &thread);
	for (long i = 0; i < idlers + spinners; i++)
		named(i < idlers ? idle : busy, i < idlers ? "idle" : "busy", &thread);
	for (long i = 0; i < 2 + idlers + spinners; i++)
		sem_wait(&ready);
	wait_for_test();
}

static volatile int sink;

FRAME void hot(void)
{
	sink++;
}

FRAME void never(void)
{
	sink--;
}

/* So many calls of a function that costs far less than a probe. */
static void calling(char **arguments)
{
	for (long i = number(arguments[0]); i > 0; i--)
		hot();
	if (sink < 0)
		never();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "starved", starved },
		{ "convoy", convoy },
		{ "stuck", stuck },
		{ "calling", calling },
		{},
	};

	return run_scenario(scenarios, argc, argv);
}
