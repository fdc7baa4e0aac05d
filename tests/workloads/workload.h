/* What the profiled programs share. They are paced by CPU time, so a busy machine changes nothing.
 */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

/* A function that stays a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used)) static
#else
#define FRAME __attribute__((noipa, used)) static
#endif

INLINE long long thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

INLINE void spin(long turns)
{
	for (long i = 0; i < turns; i++)
		__asm__ volatile("");
}

/* Repeats the statement that follows for so much of this thread's CPU time. */
#define FOR_MS(ms) for (long long end_ = thread_cpu_ns() + (ms)*1000000LL; thread_cpu_ns() < end_;)

/* Uses that time in the calling function itself. */
INLINE void burn(long ms)
{
	FOR_MS (ms)
		spin(300000);
}

INLINE long number(const char *text)
{
	return strtol(text, NULL, 10);
}

INLINE void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

INLINE pthread_t start_thread_at(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	check(pthread_create(&thread, NULL, function, argument) == 0, "pthread_create");
	return thread;
}

/* Says "ready", and waits for the test to answer with a line. */
INLINE void wait_for_test(void)
{
	char byte;

	puts("ready");
	fflush(stdout);
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		;
}

struct scenario {
	const char *name;
	void (*run)(char **arguments);
};

/* Runs the scenario that the first argument names; the list ends with an empty entry. */
INLINE int run_scenario(const struct scenario *scenario, int argc, char **argv)
{
	while (scenario->name && (argc < 2 || strcmp(scenario->name, argv[1]) != 0))
		scenario++;
	if (!scenario->name)
		return 2;
	scenario->run(argv + 2);
	return 0;
}
