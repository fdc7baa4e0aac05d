/*
 * Eight workers that do the same work, but for the sixth, which does a tenth more in rehash(),
 * and a thread that never wakes. Each worker ends by printing what the kernel accounted to it.
 */
#include <sys/resource.h>

#include "tests/workloads/workload.h"

#define WORKERS 8
#define ODD_WORKER 5
#define ROUNDS 30

FRAME void parse(void)
{
	burn(4);
}

FRAME void reply(void)
{
	burn(2);
}

FRAME void rehash(void)
{
	burn(6 * ROUNDS / 10);
}

FRAME void *work(void *argument)
{
	int index = *(const int *)argument;
	struct rusage usage;
	char name[32];

	snprintf(name, sizeof(name), "worker-%d", index);
	prctl(PR_SET_NAME, name);
	for (int round = 0; round < ROUNDS; round++) {
		parse();
		reply();
		usleep(100);
	}
	if (index == ODD_WORKER)
		rehash();
	getrusage(RUSAGE_THREAD, &usage);
	printf("%d %lld %ld %ld\n", gettid(), thread_cpu_ns(), usage.ru_nvcsw, usage.ru_nivcsw);
	return NULL;
}

FRAME void *doze(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS];
	int indexes[WORKERS];

	pthread_setname_np(start_thread_at(doze, NULL), "sleeper");
	for (int i = 0; i < WORKERS; i++) {
		indexes[i] = i;
		workers[i] = start_thread_at(work, &indexes[i]);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
