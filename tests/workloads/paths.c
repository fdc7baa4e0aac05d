/*
 * paths COUNT MICROSECONDS: takes COUNT distinct call paths, a function for each digit of the
 * path's number. At the end of each, the thread has that number for its name, so a sample says
 * which stack it should have.
 */
#include "tests/workloads/workload.h"

static long long ns_per_path;

FRAME void leaf(const char *name)
{
	prctl(PR_SET_NAME, name);
	for (long long end = thread_cpu_ns() + ns_per_path; thread_cpu_ns() < end;)
		spin(10000);
	prctl(PR_SET_NAME, "between");
}

static void (*digits[10])(const char *name, const char *rest);

#define DIGIT(n)                                                                                   \
	FRAME void digit##n(const char *name, const char *rest)                                    \
	{                                                                                          \
		if (*rest)                                                                         \
			digits[*rest - '0'](name, rest + 1);                                       \
		else                                                                               \
			leaf(name);                                                                \
	}                                                                                          \
	__attribute__((constructor)) static void add_digit##n(void)                                \
	{                                                                                          \
		digits[n] = digit##n;                                                              \
	}

DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)
DIGIT(4)
DIGIT(5)
DIGIT(6)
DIGIT(7)
DIGIT(8)
DIGIT(9)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	ns_per_path = number(argv[2]) * 1000;
	for (long path = 0; path < number(argv[1]); path++) {
		char name[32];

		snprintf(name, sizeof(name), "p%05ld", path);
		digits[name[1] - '0'](name, name + 2);
	}
	return 0;
}
