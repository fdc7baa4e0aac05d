/* Work that repeats on the wall clock, and prints the CPU time that it really used. */
#include "tests/workloads/workload.h"

#define MAX_JOBS 64

static long long period_ns, work_ns, end_ns;

INLINE long long wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

INLINE long long spin_while_in_half(int half)
{
	long long before = thread_cpu_ns();

	while (wall_ns() / (period_ns / 2) % 2 == half)
		spin(500);
	return thread_cpu_ns() - before;
}

FRAME long long first_half(void)
{
	return spin_while_in_half(0);
}

FRAME long long second_half(void)
{
	return spin_while_in_half(1);
}

/* PERIOD_US CPU_MS: spends each half of every period in another function. */
static void halves(char **arguments)
{
	long long first = 0, second = 0;

	period_ns = number(arguments[0]) * 1000;
	FOR_MS (number(arguments[1])) {
		first += first_half();
		second += second_half();
	}
	printf("%lld %lld\n", first, second);
}

FRAME void *job(void *first_ns)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (long long at = *(long long *)first_ns; at < end_ns; at += period_ns) {
		struct timespec wake = { at / 1000000000, at % 1000000000 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
		for (long long until = thread_cpu_ns() + work_ns; thread_cpu_ns() < until;)
			spin(5000);
	}
	printf("%d %lld\n", gettid(), thread_cpu_ns());
	return NULL;
}

/* COUNT PERIOD_US WORK_US TIMES: threads that wake in turn, each once in every period. */
static void jobs(char **arguments)
{
	long count = number(arguments[0]);
	long long start = wall_ns(), firsts[MAX_JOBS];
	pthread_t threads[MAX_JOBS];

	check(count <= MAX_JOBS, "too many jobs");
	period_ns = number(arguments[1]) * 1000;
	work_ns = number(arguments[2]) * 1000;
	end_ns = start + number(arguments[3]) * period_ns;
	for (long i = 0; i < count; i++) {
		firsts[i] = start + period_ns * i / count;
		threads[i] = start_thread_at(job, &firsts[i]);
	}
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "halves", halves }, { "jobs", jobs }, {} };

	return run_scenario(scenarios, argc, argv);
}
