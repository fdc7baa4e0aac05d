#include "cli/record/child.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "lib/base/log.h"

#define SIGNAL_STATUS_BASE 128

int child_catch_signals(struct child *child)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	struct sigaction hangup;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&signals, caught[i]);
	/* Under nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);
	signal(SIGCHLD, SIG_DFL);
	child->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (child->signals < 0)
		return log_error(-errno, "cannot catch signals: %s", strerror(errno));

	/* These two then show as errors of the write. */
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, &child->original_mask);
	return 0;
}

int child_start(struct child *child, char **command)
{
	posix_spawnattr_t attributes;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &child->original_mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	int error = posix_spawnp(&child->pid, command[0], NULL, &attributes, command, environ);

	posix_spawnattr_destroy(&attributes);
	if (!error)
		return 0;
	child->pid = 0;
	return log_error(-error, "cannot run \"%s\": %s%s", command[0], strerror(error),
			 command[0][strspn(command[0], "0123456789")]
				 ? ""
				 : "; a process is given with --pid");
}

bool child_handle_signal(struct child *child)
{
	struct signalfd_siginfo received;
	int status;

	if (read(child->signals, &received, sizeof(received)) != sizeof(received))
		return false;
	if (received.ssi_signo != SIGCHLD) {
		child->interrupts++;
		/* What the terminal sent has reached the command too. */
		if (child->pid && received.ssi_code != SI_KERNEL)
			kill(child->pid, (int)received.ssi_signo);
		return true;
	}
	if (!child->pid || waitpid(child->pid, &status, WNOHANG) != child->pid)
		return false;
	child->pid = 0;
	child->status =
		WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
	return true;
}

void child_release(struct child *child)
{
	closep(&child->signals);
}
