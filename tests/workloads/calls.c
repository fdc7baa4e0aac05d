/* calls CALLS...: a thread for each number, which calls handle() that often and parse() twice as
 * often. */
#include <sys/wait.h>

#include "tests/workloads/machine.h"
#include "tests/workloads/workload.h"

#define MAX_THREADS 16

static long turns_per_call;

FRAME void parse(void)
{
	spin(turns_per_call);
}

/* On x86-64 it starts with a push, which the kernel emulates; parse()'s runs out of line. */
FRAME void handle(void)
{
	__asm__ volatile("" ::: SAVED_REGISTER);
	parse();
	parse();
	getppid();
}

/* Its first instruction is the head of its loop. */
__asm__(".type drain, @function; drain: " COUNT_DOWN("drain") "; ret; .size drain, . - drain");

FRAME void never_called(void)
{
	spin(1);
}

FRAME void at_start(void)
{
	spin(1);
}

__attribute__((constructor)) static void construct(void)
{
	at_start();
}

FRAME void at_birth(void)
{
	parse();
}

FRAME void *worker(void *calls)
{
	at_birth();
	prctl(PR_SET_NAME, calls);
	for (long i = number(calls); i > 0; i--)
		handle();
	return NULL;
}

/* Calls parse() once or twice under each of that many names. */
static void work_under_names(long count)
{
	for (long i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof(name), "job-%ld", i);
		prctl(PR_SET_NAME, name);
		for (long call = 0; call <= i % 2; call++)
			parse();
	}
}

/* The words "wait", "fork" and "rename COUNT" do that, and TURNS=N makes parse() slow. */
int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	int count = 0;

	turns_per_call = number(getenv("TURNS") ?: "0");
	for (int i = 1; i < argc && count < MAX_THREADS; i++) {
		if (strcmp(argv[i], "wait") == 0)
			wait_for_test();
		else if (strcmp(argv[i], "rename") == 0 && i + 1 < argc)
			work_under_names(number(argv[++i]));
		else if (strcmp(argv[i], "fork") != 0)
			threads[count++] = start_thread_at(worker, argv[i]);
		else if (fork() != 0)
			return wait(NULL) < 0;
	}
	while (count--)
		pthread_join(threads[count], NULL);
	return 0;
}
