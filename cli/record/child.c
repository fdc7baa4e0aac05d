#include "cli/record/child.h"

#include <errno.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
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

/* The gate opens with a byte. It closes with the exec, or else brings back its errno. */
__attribute__((noreturn)) static void run_held(const struct child *child, int gate, char **command)
{
	char byte;

	sigprocmask(SIG_SETMASK, &child->original_mask, NULL);
	if (read(gate, &byte, 1) == 1) {
		execvp(command[0], command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

int child_hold(struct child *child, char **command)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return log_error(-errno, "cannot make a socket: %s", strerror(errno));

	AUTO_CLOSE int far_end = ends[1];
	pid_t pid = fork();

	child->gate = ends[0];
	child->name = command[0];
	if (pid < 0)
		return log_error(-errno, "cannot start \"%s\": %s", command[0], strerror(errno));
	if (pid == 0) {
		close(child->gate);
		run_held(child, far_end, command);
	}
	child->pid = pid;
	return 0;
}

int child_start(struct child *child)
{
	const char *name = child->name;
	int error = 0;

	if (send(child->gate, "", 1, MSG_NOSIGNAL) != 1 ||
	    read(child->gate, &error, sizeof(error)) <= 0) {
		closep(&child->gate);
		return 0;
	}
	child_cancel(child);
	return log_error(-error, "cannot run \"%s\": %s%s", name, strerror(error),
			 name[strspn(name, "0123456789")] ? "" : "; a process is given with --pid");
}

void child_cancel(struct child *child)
{
	if (child->gate < 0)
		return;
	closep(&child->gate);
	if (child->pid)
		waitpid(child->pid, NULL, 0);
	child->pid = 0;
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
	child_cancel(child);
	closep(&child->signals);
}
