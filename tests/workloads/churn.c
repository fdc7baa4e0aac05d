/* Threads that change their programs, ids, names and stacks. */
#include <sys/wait.h>

#include "tests/workloads/workload.h"

#define SELF "/proc/self/exe"
#define STRAY_DEPTH 480

/* MS [PROGRAM ARGUMENT...]: works, and then becomes that program. */
static void then(char **arguments)
{
	burn(number(arguments[0]));
	if (arguments[1])
		check(execv(arguments[1], arguments + 1) == 0, "execv");
}

FRAME void *exec_when_asked(void *times)
{
	char **ms = times;

	wait_for_test();
	then((char *[]){ ms[0], SELF, "then", ms[1], NULL });
	return NULL;
}

/* MS MS: a worker works, calls exec and works again, while the main thread only waits. */
static void exec_on_request(char **arguments)
{
	pthread_join(start_thread_at(exec_when_asked, arguments), NULL);
}

FRAME void *exec_at_once(void *unused)
{
	then((char *[]){ "0", SELF, "then", "0", NULL });
	return unused;
}

/* COUNT: so many processes, in each of which a worker calls exec. */
static void execs(char **arguments)
{
	for (long i = number(arguments[0]); i > 0; i--) {
		if (fork() == 0)
			pthread_join(start_thread_at(exec_at_once, NULL), NULL);
		wait(NULL);
	}
}

/* MS: keeps taking new names. */
static void names(char **arguments)
{
	char name[16];
	unsigned count = 0;

	FOR_MS (number(arguments[0])) {
		snprintf(name, sizeof(name), "req-%u", count++);
		prctl(PR_SET_NAME, name);
		spin(10000);
	}
}

/* One of 64 calls, each with a return address of its own. */
#define CALL(n)                                                                                    \
	case n:                                                                                    \
		stray(depth - 1);                                                                  \
		__asm__ volatile("# " #n);                                                         \
		break;
#define CALLS(n)                                                                                   \
	CALL(0##n##0)                                                                              \
	CALL(0##n##1)                                                                              \
	CALL(0##n##2) CALL(0##n##3) CALL(0##n##4) CALL(0##n##5) CALL(0##n##6) CALL(0##n##7)

FRAME void stray(int depth)
{
	if (!depth) {
		spin(100000);
		return;
	}
	switch (lrand48() % 64) {
		CALLS(0) CALLS(1) CALLS(2) CALLS(3) CALLS(4) CALLS(5) CALLS(6) CALLS(7)
	}
}

FRAME void *stray_for_ever(void *unused)
{
	for (;;)
		stray(STRAY_DEPTH);
	return unused;
}

/* Every sample has a new stack, until the test answers. Prints the CPU time. */
static void wander(char **arguments)
{
	start_thread_at(stray_for_ever, arguments);
	wait_for_test();
	printf("%lld\n", clock() * 1000LL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "then", then },     { "exec-on-request", exec_on_request },
		{ "execs", execs },   { "names", names },
		{ "wander", wander }, {},
	};

	return run_scenario(scenarios, argc, argv);
}
