/*
 * A function whose lines have known shares, for the tests of annotate: 10% and 40% in two lines of
 * its own, 20% in inlined code and 30% in a call. The words in capitals mark the lines.
 */
#include <stdlib.h>
#include <time.h>

/* A macro, so that all of it is at the line that uses it. Each round waits for the one before. */
#define CHURN(value, rounds)                                                                       \
	for (int i = 0; i < (rounds)*20000; i++) {                                                 \
		(value) = (value) * (value) + 1;                                                   \
		__asm__ volatile("" : "+r"(value));                                                \
	}

static inline __attribute__((always_inline)) unsigned long folded_in(unsigned long value)
{
	CHURN(value, 2) /* INNER */
	return value;
}

static __attribute__((noinline)) unsigned long callee(unsigned long value)
{
	CHURN(value, 3) /* CALLEE */
	return value;
}

static __attribute__((noinline)) unsigned long planted(unsigned long value)
{
	CHURN(value, 1) /* COOL */
	CHURN(value, 4) /* HOT */

	value = folded_in(value); /* INLINES */
	value = callee(value);	  /* CALLS */
	return value + 1;
}

int main(int argc, char **argv)
{
	unsigned long value = argc;

	while (clock() < (argc > 1 ? strtod(argv[1], NULL) : 1) * CLOCKS_PER_SEC)
		value = planted(value);
	return value == 7;
}
