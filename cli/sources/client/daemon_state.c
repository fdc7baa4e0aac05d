#include "cli/sources/client/daemon_state.h"

#include <dirent.h>
#include <string.h>

#include "lib/base/io.h"

DEFINE_CLEANUP(DIR, closedir)

/* The letter of a process's state, or 0; and its parent. */
static char read_stat(pid_t pid, pid_t *parent)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	read_short_file(path, text, sizeof(text));

	const char *after_name = strrchr(text, ')');

	*parent = 0;
	if (!after_name || strlen(after_name) < strlen(") S 1"))
		return 0;
	*parent = (pid_t)strtol(after_name + strlen(") S "), NULL, 10);
	return after_name[strlen(") ")];
}

static bool means_stopped(char letter)
{
	return letter == 'T' || letter == 't';
}

bool daemon_is_stopped(pid_t pid)
{
	pid_t parent;

	return means_stopped(read_stat(pid, &parent));
}

struct daemon_state daemon_state_read(pid_t monitor)
{
	CLEANUP(closedirp) DIR *processes = monitor > 0 ? opendir("/proc") : NULL;
	struct daemon_state state = {};

	/* Not every kernel lists a task's children. */
	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t parent = 0, pid = (pid_t)strtol(entry->d_name, NULL, 10);
		char letter = pid ? read_stat(pid, &parent) : '\0';

		if (pid != monitor && parent != monitor)
			continue;
		state.is_running |= letter == 'R';
		if (means_stopped(letter)) {
			state.stopped = pid;
			state.is_monitor = pid == monitor;
		}
	}
	return state;
}
