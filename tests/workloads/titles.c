/* A process that changes its title as servers do: by writing over its arguments. */
#include "workload.h"

#include <sys/wait.h>

static char *area;
static size_t arguments_size;

/* A title that is longer than the arguments runs on into the environment, whose rest stays. */
static void set_title(const char *title)
{
	memset(area, 0, arguments_size);
	memcpy(area, title, strlen(title) + 1);
}

FRAME void under_first(long ms)
{
	burn(ms);
}

FRAME void under_second(long ms)
{
	burn(ms);
}

/* Each argument is copied first, since the title overwrites it. */
static void alternate(char **arguments)
{
	char first[100], second[400];

	snprintf(first, sizeof(first), "%s", arguments[0]);
	snprintf(second, sizeof(second), "%s%0*d", first, (int)arguments_size, 2);
	for (int round = 0; round < 10; round++) {
		set_title(first);
		under_first(6);
		set_title(second);
		under_second(12);
	}
	wait_for_test();
}

static void count_requests(char **arguments)
{
	long with_numbers = number(arguments[0]);
	char title[100];

	for (int i = 0; i < 2 * with_numbers; i++) {
		if (i < with_numbers)
			snprintf(title, sizeof(title), "worker %d", i);
		else
			snprintf(title, sizeof(title), "client %c%c", 'a' + i % 26,
				 'a' + i / 26 % 26);
		set_title(title);
		FOR_MS (1)
			;
	}
}

static void idle(char **arguments)
{
	char title[100];

	if (arguments[0]) {
		snprintf(title, sizeof(title), "%s", arguments[0]);
		set_title(title);
	}
	wait_for_test();
}

/* The child waits for a file lock, which its parent holds in a sleep under another title. */
static void block(char **arguments)
{
	FILE *file = tmpfile();

	(void)arguments;
	check(file && lockf(fileno(file), F_LOCK, 0) == 0, "lockf");
	if (fork() == 0) {
		set_title("UPDATE waiting");
		_exit(lockf(fileno(file), F_LOCK, 0));
	}
	set_title("idle in transaction");
	usleep(300000);
	set_title("COMMIT");
	fclose(file);
	set_title("idle");
	wait(NULL);
	usleep(400000);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "alternate", alternate },
		{ "count", count_requests },
		{ "idle", idle },
		{ "block", block },
		{},
	};

	area = argv[0];
	arguments_size = argv[argc - 1] + strlen(argv[argc - 1]) + 1 - area;
	return run_scenario(scenarios, argc, argv);
}
