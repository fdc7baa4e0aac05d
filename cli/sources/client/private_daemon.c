#include "cli/sources/client/private_daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

#define DAEMON_NAME "thprofd"

/* The daemon that was built or installed with this program, or else whichever is on PATH. */
static char *find_daemon(void)
{
	static const char *const places[] = { "", "/../sbin" };
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	const char *directory = self ? dirname(self) : NULL;

	for (size_t i = 0; directory && i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = xasprintf("%s%s/" DAEMON_NAME, directory, places[i]);

		if (access(path, X_OK) == 0)
			return TAKE_PTR(path);
	}
	return xstrdup(DAEMON_NAME);
}

int private_daemon_start(pid_t *pid, enum needs needs)
{
	AUTO_FREE char *program = find_daemon();
	char *const arguments[] = { program, "--connection", "0", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return log_error(-errno, "cannot make a socket: %s", strerror(errno));

	AUTO_CLOSE int own_end = ends[0];

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	/* In a session of its own, Ctrl-C leaves it running to name the last samples. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	setenv(NEEDS_VARIABLE, needs_name(needs), true);

	int error = posix_spawnp(pid, program, &actions, &attributes, arguments, environ);

	unsetenv(NEEDS_VARIABLE);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (!error)
		return take_fd(&own_end);
	*pid = 0;
	return log_error(
		-error,
		"no thprofd is running, and %s cannot be started: %s; install it beside thprofctl or on PATH",
		program, strerror(error));
}
