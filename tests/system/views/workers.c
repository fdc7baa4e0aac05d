/*
 * Eight workers that do the same work, but for the sixth, which does a tenth more in rehash(),
 * and a thread that never wakes. Each worker ends by printing what the kernel accounted to it.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 8
#define ODD_WORKER 5
#define ROUNDS 40
#define ROUND_NS 4000000L

static long cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(long ns)
{
	for (long end = cpu_ns() + ns; cpu_ns() < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static __attribute__((noinline)) void parse(void)
{
	burn(ROUND_NS * 3 / 5);
}

static __attribute__((noinline)) void reply(void)
{
	burn(ROUND_NS * 2 / 5);
}

static __attribute__((noinline)) void rehash(void)
{
	burn(ROUND_NS * ROUNDS / 10);
}

static void *work(void *argument)
{
	int number = *(const int *)argument;
	struct rusage usage;
	char name[16];

	snprintf(name, sizeof(name), "worker-%d", number);
	pthread_setname_np(pthread_self(), name);
	for (int round = 0; round < ROUNDS; round++) {
		parse();
		reply();
		usleep(100);
	}
	if (number == ODD_WORKER)
		rehash();
	getrusage(RUSAGE_THREAD, &usage);
	printf("%d %ld %ld %ld\n", gettid(), cpu_ns(), usage.ru_nvcsw, usage.ru_nivcsw);
	return NULL;
}

static void *doze(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS], sleeper;
	int numbers[WORKERS];

	pthread_create(&sleeper, NULL, doze, NULL);
	pthread_setname_np(sleeper, "sleeper");
	for (int i = 0; i < WORKERS; i++) {
		numbers[i] = i;
		pthread_create(&workers[i], NULL, work, &numbers[i]);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
