/* Runs three functions for 0.6 s each, two of them in threads that are shorter than a period. */
#include <pthread.h>
#include <time.h>

#define ROUNDS 1000
#define ROUND_NS 600000

static long long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *burn(long long ns)
{
	for (long long end = cpu_ns() + ns; cpu_ns() < end;)
		for (volatile int i = 0; i < 2000; i++)
			;
	return NULL;
}

__attribute__((noinline)) static void *in_brief_thread(void *unused __attribute__((unused)))
{
	return burn(ROUND_NS);
}

__attribute__((noinline)) static void *in_briefer_thread(void *unused __attribute__((unused)))
{
	return burn(ROUND_NS / 3);
}

__attribute__((noinline)) static void in_main_thread(void)
{
	burn(ROUND_NS);
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < 4; i++) {
			pthread_t thread;

			if (pthread_create(&thread, NULL, i ? in_briefer_thread : in_brief_thread,
					   NULL))
				return 1;
			pthread_join(thread, NULL);
		}
		in_main_thread();
	}
	return 0;
}
