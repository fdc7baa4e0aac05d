/*
 * service WORKERS SLEEPERS [FILE]: each worker serves a request every 10 ms or so, under a lock,
 * and writes to the file. It takes commands on its standard input, and answers each when it is
 * done:
 *
 *   lock MS    holds the lock for that long
 *   spike MS   computes
 *   rest MS    gives the workers no requests
 *   nap MS     has each worker sleep once within a request
 */
#include <fcntl.h>
#include <stdatomic.h>

#include "tests/workloads/workload.h"

#define SMALL_STACK ((size_t)256 * 1024)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long rest_ms, nap_ms, rests, naps;
static int file = -1;

FRAME void sleep_ms(long ms)
{
	usleep(ms * 1000);
}

/* These two take 3 and 7 tenths of the time between requests. */
FRAME void first_pause(long us)
{
	usleep(us);
}

FRAME void second_pause(long us)
{
	usleep(us);
}

FRAME void update_table(void)
{
	pthread_mutex_lock(&table_lock);
	spin(1000);
	pthread_mutex_unlock(&table_lock);
}

FRAME void log_access(void)
{
	check(pwrite(file, "x", 1, 0) == 1, "pwrite");
}

FRAME void ask_backend(void)
{
	sleep_ms(nap_ms);
}

FRAME void *worker(void *unused)
{
	long rested = 0, napped = 0;

	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		first_pause(3000);
		second_pause(rested < rests ? rested++, rest_ms * 1000 : 7000);
		update_table();
		if (file >= 0)
			log_access();
		if (napped < naps && ++napped)
			ask_backend();
	}
	return unused;
}

FRAME void *sleeper(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	for (;;)
		pause();
	return unused;
}

FRAME void rebuild_table(long ms)
{
	pthread_mutex_lock(&table_lock);
	sleep_ms(ms);
	pthread_mutex_unlock(&table_lock);
}

FRAME void compute_report(long ms)
{
	burn(ms);
}

FRAME void tell_workers(atomic_long *length, atomic_long *count, long ms)
{
	*length = ms;
	++*count;
	sleep_ms(ms);
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;
	char line[64];

	if (argc < 3)
		return 2;
	if (argc > 3)
		check((file = open(argv[3], O_WRONLY | O_CREAT, 0600)) >= 0, "open");
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, SMALL_STACK);
	for (long i = 0; i < number(argv[1]) + number(argv[2]); i++)
		check(!pthread_create(&thread, &attributes, i < number(argv[1]) ? worker : sleeper,
				      NULL),
		      "pthread_create");
	setlinebuf(stdout);
	for (puts("ready"); fgets(line, sizeof(line), stdin); puts("done")) {
		long ms = strtol(line + strcspn(line, " "), NULL, 10);

		if (line[0] == 'l')
			rebuild_table(ms);
		if (line[0] == 's')
			compute_report(ms);
		if (line[0] == 'r')
			tell_workers(&rest_ms, &rests, ms);
		if (line[0] == 'n')
			tell_workers(&nap_ms, &naps, ms);
	}
	return 0;
}
