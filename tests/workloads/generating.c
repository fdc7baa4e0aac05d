/*
 * A JIT compiler at its least. Its code is at 0x10000000, and it runs that code for a while
 * for each empty line on stdin. Other lines are commands. The test writes the perf map.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/workloads/machine.h"

static const uint32_t call_argument[] = CALL_ARGUMENT(16);
static void (*generated)(void (*)(void));
static clock_t duration = CLOCKS_PER_SEC / 25;

static void called_back(void)
{
	for (clock_t end = clock() + duration; clock() < end;)
		;
}

static void run_children(long count)
{
	duration /= 40;
	for (; count; count--) {
		if (!fork()) {
			generated(called_back);
			_exit(0);
		}
		wait(NULL);
	}
	duration *= 40;
}

/* After "fork" and "daemonize" the child takes the commands. False if one fails. */
static int obey(const char *command, long number)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (!strcmp(command, "user"))
		return setuid(number) == 0;
	if (!strcmp(command, "hold"))
		return open(path, number ? O_WRONLY : O_RDONLY) >= 0;
	if (!strcmp(command, "chroot"))
		return chroot("/usr") == 0;
	if (!strcmp(command, "exec"))
		return execl("/proc/self/exe", "generating", NULL) == 0;
	if (!strcmp(command, "children"))
		run_children(number);
	if (!strcmp(command, "fork") && fork())
		_exit(wait(NULL) < 0);
	if (!strcmp(command, "daemonize") && fork())
		_exit(0);
	if (!strcmp(command, "pid"))
		printf("%d\n", getpid());
	return 1;
}

int main(void)
{
	char line[32];
	void *code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, call_argument, sizeof(call_argument));
	__builtin___clear_cache(code, (char *)code + sizeof(call_argument));
	generated = code;
	for (;;) {
		puts("ready");
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return 0;

		const char *command = strtok(line, " \n"), *number = strtok(NULL, "\n");

		if (!command)
			generated(called_back);
		else if (!obey(command, number ? strtol(number, NULL, 10) : 0))
			return 1;
	}
}
