/*
 * chain MS [wait] [PROGRAM ARGUMENT...]: burns time under main, outer, middle and INNER, and then
 * runs the next program in its place. Tests build it in many ways, with different names for INNER.
 */
#include "tests/workloads/workload.h"

#ifndef INNER
#define INNER inner
#endif

FRAME void INNER(long ms)
{
	burn(ms);
}

FRAME void middle(long ms)
{
	INNER(ms);
}

/* Exported, so that the same source makes a library. */
void outer(long ms);

__attribute__((noinline)) void outer(long ms)
{
	middle(ms);
}

FRAME void *in_thread(void *ms)
{
	outer((long)ms);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;

	long ms = number(argv[1]);
	char **next = argv + 2;

	if (*next && strcmp(*next, "wait") == 0) {
		wait_for_test();
		next++;
	}
	outer(ms / 2);
	pthread_join(start_thread_at(in_thread, (void *)(ms / 2)), NULL);
	if (*next)
		check(execv(*next, next) == 0, "execv");
	return 0;
}
