/* Threads that wait in known ways, and measure for themselves how long. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include "tests/workloads/workload.h"

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Prints the name, a time of the thread's choosing, and the kernel's CPU and run-queue times. */
static void report(const char *name, long long ns)
{
	char accounting[128] = "";
	int fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

	check(fd >= 0 && read(fd, accounting, sizeof(accounting) - 1) > 0, "schedstat");
	dprintf(STDOUT_FILENO, "%s %lld %s", name, ns, accounting);
	close(fd);
}

FRAME void nap(long microseconds)
{
	usleep(microseconds);
}

FRAME void *worker(void *name)
{
	long long start = now_ns();

	prctl(PR_SET_NAME, name);
	if (strcmp(name, "busy") == 0)
		burn(700);
	for (int i = 0; strcmp(name, "bursty") == 0 && i < 2000; i++) {
		spin(300000);
		nap(200);
	}
	if (strcmp(name, "sleepy") == 0)
		nap(700000);
	report(name, now_ns() - start);
	return NULL;
}

static void stay_on_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

/* They share a CPU, so they wait for it too. */
static void run_mixed(char **arguments __attribute__((unused)))
{
	static char *const names[] = { "busy", "busy", "bursty", "sleepy" };
	pthread_t threads[4];

	stay_on_one_cpu();
	for (int i = 0; i < 4; i++)
		threads[i] = start_thread_at(worker, names[i]);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

FRAME void first_nap(void)
{
	nap(20);
}

FRAME void second_nap(void)
{
	nap(900);
}

FRAME void *request(void *totals)
{
	long long *ns = totals, start = now_ns();

	first_nap();

	long long middle = now_ns();

	second_nap();
	ns[0] += middle - start;
	ns[1] += now_ns() - middle;
	return NULL;
}

/* A thread for each request, and none lives as long as a period. */
static void run_requests(char **arguments __attribute__((unused)))
{
	long long ns[2] = {};

	for (int i = 0; i < 500; i++)
		pthread_join(start_thread_at(request, ns), NULL);
	report("first_nap", ns[0]);
	report("second_nap", ns[1]);
}

static int there[2], back[2];

FRAME void *echo(void *argument)
{
	prctl(PR_SET_NAME, "echo");
	for (char byte; read(there[0], &byte, 1) == 1;) {
		if (byte == 'L')
			nap(500000);
		check(write(back[1], &byte, 1) == 1, "write");
	}
	return argument;
}

FRAME void round_trip(char byte)
{
	check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
}

/* These two wait at the same instruction, with the same stack pointer. */
FRAME void short_wait(void)
{
	round_trip('s');
}

FRAME void long_wait(void)
{
	round_trip('L');
}

/* COUNT [long]: round trips through two pipes on one CPU, perhaps with one slow one among them. */
static void run_ping_pong(char **arguments)
{
	long count = number(arguments[0]);
	long long start, long_ns = 0;

	stay_on_one_cpu();
	check(pipe(there) == 0 && pipe(back) == 0, "pipe");
	start_thread_at(echo, NULL);
	wait_for_test();
	start = now_ns();
	for (long i = 0; i < count; i++) {
		short_wait();
		if (i == count / 2 && arguments[1]) {
			long_ns = -now_ns();
			long_wait();
			long_ns += now_ns();
		}
	}
	report("short", now_ns() - start - long_ns);
	report("long", long_ns);
}

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

FRAME void *sleeper(void *name)
{
	int ends[2];
	char byte;

	prctl(PR_SET_NAME, name);
	check((strcmp(name, "socket") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) ==
		      0,
	      name);
	if (strcmp(name, "lock") == 0)
		pthread_mutex_lock(&held);
	else if (strcmp(name, "sleep") == 0)
		sleep(9999);
	else if (strcmp(name, "poll") == 0)
		poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1);
	else
		check(read(ends[0], &byte, 1) == 1, "read");
	return NULL;
}

/* A thread for each reason to wait, none of which ever wakes. */
static void run_asleep(char **arguments __attribute__((unused)))
{
	static char *const names[] = { "lock", "sleep", "poll", "pipe", "socket" };

	pthread_mutex_lock(&held);
	for (int i = 0; i < 5; i++)
		start_thread_at(sleeper, names[i]);
	wait_for_test();
}

FRAME void *await_lock(void *unused)
{
	long long start = now_ns();

	prctl(PR_SET_NAME, "waiter");
	pthread_mutex_lock(&held);
	report("waiter", now_ns() - start);
	return unused;
}

/* Holds a lock that a thread waits for, from the test's first line until its second. */
static void run_held(char **arguments __attribute__((unused)))
{
	pthread_mutex_lock(&held);
	wait_for_test();

	pthread_t waiter = start_thread_at(await_lock, NULL);

	wait_for_test();
	pthread_mutex_unlock(&held);
	pthread_join(waiter, NULL);
}

/* For each line from the test it sleeps a while, runs a while, and reports the sleep. */
static void run_steps(char **arguments __attribute__((unused)))
{
	for (;;) {
		wait_for_test();

		long long start = now_ns();

		nap(100000);
		report("nap", now_ns() - start);
		burn(60);
	}
}

FRAME void *nap_briefly(void *count)
{
	prctl(PR_SET_NAME, "napper");
	for (long i = 0; i < (long)count; i++)
		nap(1000);
	report("napper", thread_cpu_ns());
	return NULL;
}

/* THREADS COUNT: so many threads that each nap so often, and run for microseconds in between. */
static void run_nappers(char **arguments)
{
	long count = number(arguments[0]);
	pthread_t *threads = calloc(count, sizeof(*threads));

	wait_for_test();
	for (long i = 0; i < count; i++)
		threads[i] = start_thread_at(nap_briefly, (void *)number(arguments[1]));
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

INLINE long long sleep_until(long long time_ns)
{
	struct timespec until = { time_ns / 1000000000, time_ns % 1000000000 };
	long long start = now_ns();

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	return now_ns() - start;
}

FRAME long long early_phase(long long until)
{
	return sleep_until(until);
}

FRAME long long late_phase(long long until)
{
	return sleep_until(until);
}

/* Cycles of 5 ms by the clock, each of ten short sleeps: three in one place, seven in another. */
static void run_periodic(char **arguments __attribute__((unused)))
{
	long long until = now_ns(), early = 0, late = 0;

	for (int i = 0; i < 4000; i++) {
		until += 500000;
		if (i % 10 < 3)
			early += early_phase(until);
		else
			late += late_phase(until);
	}
	report("early_phase", early);
	report("late_phase", late);
}

/* Writes to a file in the current folder, and waits for the disk each time. */
static void run_syncing(char **arguments __attribute__((unused)))
{
	int fd = open(".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	for (int i = 0; i < 20; i++)
		check(write(fd, "x", 1) == 1 && fsync(fd) == 0, "fsync");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "mixed", run_mixed },	      { "ping-pong", run_ping_pong },
		{ "requests", run_requests }, { "asleep", run_asleep },
		{ "held", run_held },	      { "steps", run_steps },
		{ "nappers", run_nappers },   { "periodic", run_periodic },
		{ "syncing", run_syncing },   {},
	};

	return run_scenario(scenarios, argc, argv);
}
