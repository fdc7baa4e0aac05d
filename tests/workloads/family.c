/* A parent that only waits, with descendants of each kind. Each has a name of its own. */
#include "workload.h"

#include <poll.h>
#include <sys/wait.h>

#define WORK_MS 40

FRAME void work(const char *name)
{
	prctl(PR_SET_NAME, name);
	burn(WORK_MS);
}

static void await_end(int pipe_end)
{
	char byte;

	check(read(pipe_end, &byte, 1) == 0, "read");
}

/* The orphan forks once more when its parent has gone. */
static void leave_an_orphan(void)
{
	pid_t parent = getpid();

	if (fork())
		_exit(0);
	while (getppid() == parent)
		usleep(1000);
	work(fork() ? "orphan" : "orphan's child");
	_exit(0);
}

/* Two children and a grandchild are there when it says "ready". */
static void kinds(char **arguments)
{
	int go[2], born[2];

	(void)arguments;
	check(pipe(go) == 0 && pipe(born) == 0, "pipe");
	for (int child = 0; child < 2; child++) {
		if (fork())
			continue;

		const char *name = child || fork() ? "child" : "grandchild";

		close(go[1]);
		close(born[1]);
		await_end(go[0]);
		if (child)
			leave_an_orphan();
		work(name);
		_exit(0);
	}
	close(born[1]);
	await_end(born[0]);
	wait_for_test();
	close(go[1]);
	if (fork() == 0)
		work("later");
}

/* A line of descendants grows until the test closes stdin. The last says how many they are. */
static void line(char **arguments)
{
	int length = 1;

	(void)arguments;
	puts("ready");
	fflush(stdout);
	for (;; length++) {
		struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

		if (poll(&input, 1, 2) > 0 || length == 300) {
			await_end(STDIN_FILENO);
			printf("%d\n", length);
			return;
		}
		if (fork()) {
			wait(NULL);
			return;
		}
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = { { "kinds", kinds }, { "line", line }, {} };

	return run_scenario(scenarios, argc, argv);
}
