/* Threads that come, go and change their names. Each prints its tid and CPU time as it ends. */
#include <fcntl.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

#define MAX_THREADS 64

struct job {
	const char *name;
	long ms;
};

FRAME void work(long ms)
{
	burn(ms);
}

FRAME void other_work(long ms)
{
	burn(ms);
}

static void report(void)
{
	dprintf(STDOUT_FILENO, "%d %lld\n", gettid(), thread_cpu_ns());
}

FRAME void *worker(void *argument)
{
	const struct job *job = argument;

	prctl(PR_SET_NAME, job->name);
	work(job->ms);
	report();
	return NULL;
}

/* NAME MS...: the threads run side by side. */
static void run_together(char **arguments)
{
	static struct job jobs[MAX_THREADS];
	pthread_t threads[MAX_THREADS];
	int count = 0;

	for (; arguments[0] && arguments[1] && count < MAX_THREADS; arguments += 2, count++) {
		jobs[count] = (struct job){ arguments[0], number(arguments[1]) };
		threads[count] = start_thread_at(worker, &jobs[count]);
	}
	while (count--)
		pthread_join(threads[count], NULL);
}

static void run_on_request(char **arguments)
{
	wait_for_test();
	run_together(arguments);
}

FRAME void *spinner(void *name)
{
	prctl(PR_SET_NAME, name);
	for (;;)
		work(1000);
	return NULL;
}

/* NAME...: they spin until the test answers. */
static void run_endless(char **arguments)
{
	for (; *arguments; arguments++)
		pthread_setname_np(start_thread_at(spinner, *arguments), *arguments);
	wait_for_test();
}

FRAME void *renamer(void *argument)
{
	prctl(PR_SET_NAME, "before");
	work(200);
	prctl(PR_SET_NAME, "after");
	other_work(200);
	return argument;
}

static void run_rename(char **arguments)
{
	pthread_join(start_thread_at(renamer, arguments), NULL);
}

static pid_t last_tid;

FRAME void *twin(void *is_second)
{
	prctl(PR_SET_NAME, "twin");
	if (is_second && gettid() != last_tid)
		return NULL;
	last_tid = gettid();
	(is_second ? other_work : work)(150);
	report();
	return twin;
}

/* Two threads of one name and one tid. It sets the next id of its PID namespace. */
static void run_reuse(char **arguments)
{
	int last_pid = open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC);
	void *done = NULL;

	pthread_join(start_thread_at(twin, NULL), NULL);
	while (!done) {
		check(lseek(last_pid, 0, SEEK_SET) == 0 &&
			      dprintf(last_pid, "%d", last_tid - 1) > 0,
		      "ns_last_pid");
		pthread_join(start_thread_at(twin, arguments), &done);
	}
}

FRAME void *orphan(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	wait_for_test();
	return worker(&(struct job){ "orphan", 300 });
}

static void run_main_exits(char **arguments __attribute__((unused)))
{
	start_thread_at(orphan, (void *)pthread_self());
	pthread_exit(NULL);
}

FRAME void *forker(void *argument)
{
	prctl(PR_SET_NAME, "forker");
	if (fork() == 0) {
		other_work(200);
		_exit(0);
	}
	work(200);
	wait(NULL);
	return argument;
}

static void run_fork(char **arguments)
{
	pthread_join(start_thread_at(forker, arguments), NULL);
}

FRAME void *replacer(void *command)
{
	work(200);
	check(execv(*(char **)command, command) == 0, "execv");
	return NULL;
}

/* PROGRAM ARGUMENT...: a worker calls exec, after the main thread has worked for longer. */
static void run_exec(char **arguments)
{
	work(400);
	pthread_join(start_thread_at(replacer, arguments), NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "together", run_together },
		{ "on-request", run_on_request },
		{ "endless", run_endless },
		{ "rename", run_rename },
		{ "reuse", run_reuse },
		{ "main-exits", run_main_exits },
		{ "fork", run_fork },
		{ "exec", run_exec },
		{},
	};

	return run_scenario(scenarios, argc, argv);
}
