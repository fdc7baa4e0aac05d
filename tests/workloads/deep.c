/*
 * deep DEPTH MS: runs for that much CPU time at the end of call paths that are DEPTH frames deep,
 * and prints how many nanoseconds it ran, and for how many more it was interrupted.
 */
#include "tests/workloads/workload.h"

#define PATHS 64
#define CLOCK_READS 10000

/* Between two looks at the clock: less is the look itself, and more is another task's turn. */
#define SHORTEST_INTERRUPT_NS 500
#define LONGEST_INTERRUPT_NS 150000

static long long ran_ns, interrupted_ns;

FRAME void watch_clock(void)
{
	long long before = 0;

	for (int i = 0; i < CLOCK_READS; i++) {
		struct timespec time;

		clock_gettime(CLOCK_MONOTONIC, &time);

		long long now = time.tv_sec * 1000000000LL + time.tv_nsec;

		if (now - before < SHORTEST_INTERRUPT_NS)
			ran_ns += now - before;
		else if (now - before < LONGEST_INTERRUPT_NS)
			interrupted_ns += now - before;
		before = now;
	}
}

static void (*levels[16])(long depth, unsigned path);

/* Each has a frame of another size. */
#define LEVEL(n)                                                                                   \
	FRAME void level##n(long depth, unsigned path)                                             \
	{                                                                                          \
		volatile char room[16 * ((n) + 1)];                                                \
                                                                                                   \
		room[0] = 0;                                                                       \
		if (depth > 1)                                                                     \
			levels[path >> 28](depth - 1, path * 69069 + 1);                           \
		else                                                                               \
			watch_clock();                                                             \
		room[1] = room[0];                                                                 \
	}                                                                                          \
	__attribute__((constructor)) static void add_level##n(void)                                \
	{                                                                                          \
		levels[n] = level##n;                                                              \
	}

LEVEL(0)
LEVEL(1)
LEVEL(2)
LEVEL(3)
LEVEL(4)
LEVEL(5)
LEVEL(6)
LEVEL(7)
LEVEL(8)
LEVEL(9)
LEVEL(10)
LEVEL(11)
LEVEL(12)
LEVEL(13)
LEVEL(14)
LEVEL(15)

int main(int argc, char **argv)
{
	unsigned turn = 0;

	if (argc != 3)
		return 2;
	FOR_MS (number(argv[2]))
		level0(number(argv[1]), turn++ % PATHS * 0x9e3779b9U);
	printf("%lld %lld\n", ran_ns, interrupted_ns);
	return 0;
}
