/*
 * crowd threads|processes N: starts and ends N, one after another.
 * crowd live N: keeps N threads asleep until its input ends.
 * crowd relay N: N threads take turns at a little work until its input ends.
 * crowd undumpable MS: burns time in secret(), undumpable, between two spells in public().
 */
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

#define SMALL_STACK 65536

FRAME void *pass(void *argument)
{
	return argument;
}

FRAME void *doze(void *argument)
{
	pause();
	return argument;
}

static sem_t *batons;
static long runners;

FRAME void *relay(void *argument)
{
	sem_t *own = argument;

	while (sem_wait(own) == 0) {
		spin(300000);
		sem_post(own + 1 < batons + runners ? own + 1 : batons);
	}
	return NULL;
}

FRAME void public(long ms)
{
	burn(ms);
}

FRAME void secret(long ms)
{
	burn(ms);
}

static void churn_process(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	check(child > 0 && waitpid(child, NULL, 0) == child, "fork");
}

static void start_threads(long count, void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK);
	runners = count;
	batons = calloc(count, sizeof(*batons));
	for (sem_t *baton = batons; baton < batons + count; baton++)
		check(sem_init(baton, 0, 0) == 0 &&
			      pthread_create(&thread, &attributes, function, baton) == 0,
		      "pthread_create");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	long count = number(argv[2]);

	if (strcmp(argv[1], "threads") == 0) {
		while (count--)
			pthread_join(start_thread_at(pass, NULL), NULL);
	} else if (strcmp(argv[1], "processes") == 0) {
		while (count--)
			churn_process();
	} else if (strcmp(argv[1], "live") == 0) {
		start_threads(count, doze);
		wait_for_test();
	} else if (strcmp(argv[1], "relay") == 0) {
		start_threads(count, relay);
		sem_post(batons);
		wait_for_test();
	} else {
		public(count);
		check(prctl(PR_SET_DUMPABLE, 0) == 0, "prctl");
		secret(count);
		check(prctl(PR_SET_DUMPABLE, 1) == 0, "prctl");
		public(count);
	}
	return 0;
}
