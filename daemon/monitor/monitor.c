#include "daemon/monitor/monitor.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include "daemon/monitor/listener.h"
#include "daemon/monitor/preflight.h"
#include "daemon/monitor/requests.h"
#include "daemon/worker/worker.h"
#include "lib/protocol/message.h"

static sigset_t handled_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, WORKER_READY_SIGNAL);
	return signals;
}

static pid_t start_worker(struct worker_setup *setup)
{
	int own_ends[CHANNEL_COUNT];

	for (int i = 0; i < CHANNEL_COUNT; i++) {
		int ends[2];

		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
			return -errno;
		own_ends[i] = ends[0];
		setup->channels[i] = ends[1];
	}

	pid_t worker = fork();

	if (worker < 0)
		return -errno;
	for (int i = 0; i < CHANNEL_COUNT; i++)
		close(worker ? setup->channels[i] : own_ends[i]);
	if (!worker)
		exit(worker_run(setup));
	for (int i = 0; i < CHANNEL_COUNT; i++) {
		int r = requests_serve(setup->kernel, own_ends[i]);

		if (r < 0)
			return r;
	}
	return worker;
}

/* Passes on a request to stop, and returns the exit status once the worker has ended. */
static int supervise(pid_t worker)
{
	sigset_t signals = handled_signals();
	int status = 0;

	for (;;) {
		int number = sigwaitinfo(&signals, NULL);

		if (number == SIGCHLD && waitpid(worker, &status, WNOHANG) == worker)
			break;
		if (number == WORKER_READY_SIGNAL)
			sd_notify(0, "READY=1");
		if (number == SIGTERM || number == SIGINT || number == SIGHUP) {
			sd_notify(0, "STOPPING=1");
			kill(worker, SIGTERM);
		}
	}
	if (WIFSIGNALED(status))
		return log_error(EXIT_FAILURE, "the worker was ended by a signal: %s",
				 strsignal(WTERMSIG(status)));
	return WEXITSTATUS(status);
}

static int run_worker(struct worker_setup *setup)
{
	CLEANUP(kernel_freep) struct kernel *kernel = kernel_load(setup->config);

	if (!kernel)
		return EXIT_FAILURE;
	setup->kernel = kernel;

	pid_t worker = start_worker(setup);

	if (worker < 0)
		return log_error(EXIT_FAILURE, "cannot start the worker: %s", strerror(-worker));
	if (setup->config->connection >= 0)
		close(setup->config->connection);
	return supervise(worker);
}

int monitor_run(const struct config *config)
{
	const struct group *group = getgrnam(ACCESS_GROUP);
	struct worker_setup setup = {
		.config = config,
		.listener = -1,
		.monitor = getpid(),
		.access_group = group ? group->gr_gid : (gid_t)-1,
	};
	sigset_t signals = handled_signals();

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (!preflight())
		return EXIT_FAILURE;
	if (config->connection >= 0)
		return run_worker(&setup);

	AUTO_CLOSE int listener = setup.listener = listener_open(config->socket_path);

	if (listener < 0)
		return EXIT_FAILURE;

	int status = run_worker(&setup);

	unlink(config->socket_path);
	return status;
}
