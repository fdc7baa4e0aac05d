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
#include "daemon/monitor/state.h"
#include "lib/base/io.h"
#include "lib/protocol/message.h"

/* A worker that keeps dying young, with no file to blame, will not do better the next time. */
#define MAX_EARLY_DEATHS 5
#define EARLY_NS (10 * NS_PER_SEC)

#define HEARTBEATS_PER_WATCHDOG 4

struct monitor {
	struct worker_setup setup;
	int (*worker_main)(const struct worker_setup *setup);
	struct state state;
	struct stat socket_file;
	bool stopping;
	/* Of the latest worker: */
	bool was_ready;
	int wait_status;
};

static void monitor_release(struct monitor *monitor)
{
	listener_close(&monitor->setup.listener, monitor->setup.config->socket_path,
		       &monitor->socket_file);
	state_close(&monitor->state);
	free(monitor->setup.segments.items);
}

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

static pid_t start_worker(struct monitor *monitor, const struct kernel *kernel)
{
	struct worker_setup *setup = &monitor->setup;
	struct request_source sources[CHANNEL_COUNT];

	/* If the directory has gone since the start, the worker finds that out and says so. */
	if (monitor->state.path)
		state_list(&monitor->state, &setup->segments);
	setup->state_changes = monitor->state.changes;
	for (int i = 0; i < CHANNEL_COUNT; i++) {
		int ends[2];

		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
			return -errno;
		sources[i] = (struct request_source){ ends[0], setup->config, kernel, NULL };
		setup->channels[i] = ends[1];
	}

	pid_t worker = fork();

	if (worker < 0)
		return -errno;
	for (int i = 0; i < CHANNEL_COUNT; i++)
		close(worker ? setup->channels[i] : sources[i].channel);
	if (!worker)
		exit(monitor->worker_main(setup));
	if (monitor->state.path)
		sources[CHANNEL_HISTORY].state = &monitor->state;
	return requests_serve(sources) ?: worker;
}

/* Passes on a request to stop, and the worker's signs of life, until it has ended. */
static void supervise(struct monitor *monitor, pid_t worker)
{
	sigset_t signals = handled_signals();

	for (monitor->was_ready = false;;) {
		int number = sigwaitinfo(&signals, NULL);

		if (number == SIGCHLD && waitpid(worker, &monitor->wait_status, WNOHANG) == worker)
			return;
		if (number == WORKER_READY_SIGNAL) {
			sd_notify(0, monitor->was_ready ? "WATCHDOG=1" : "READY=1\nWATCHDOG=1");
			monitor->was_ready = true;
		}
		if (number == SIGTERM || number == SIGINT || number == SIGHUP) {
			sd_notify(0, "STOPPING=1");
			monitor->stopping = true;
			kill(worker, SIGTERM);
			kill(worker, SIGCONT);
		}
	}
}

/* The maps hold the ids that a worker gave out, so each gets new ones. False if there is none. */
static bool run_worker(struct monitor *monitor)
{
	const struct config *config = monitor->setup.config;
	CLEANUP(kernel_freep) struct kernel *kernel = kernel_load(config);

	if (!kernel)
		return false;
	monitor->setup.bpf = &kernel->worker;

	pid_t worker = start_worker(monitor, kernel);

	if (worker < 0)
		return log_error(false, "cannot start the worker: %s", strerror(-worker));
	if (config->connection >= 0)
		close(config->connection);
	supervise(monitor, worker);
	if (WIFSIGNALED(monitor->wait_status))
		log_info("the worker was ended by a signal: %s",
			 strsignal(WTERMSIG(monitor->wait_status)));
	if (requests_await_end())
		return true;
	/* That thread would still use what is about to be freed. */
	log_info("a file system does not answer; ending without it");
	_exit(monitor->wait_status ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int run_workers(struct monitor *monitor)
{
	for (int early_deaths = 0; early_deaths < MAX_EARLY_DEATHS;) {
		u64 start_ns = now_ns();

		if (!run_worker(monitor))
			return EXIT_FAILURE;

		int status = monitor->wait_status;

		if (monitor->stopping || monitor->setup.config->connection >= 0 ||
		    (!monitor->was_ready && WIFEXITED(status)))
			return status ? EXIT_FAILURE : EXIT_SUCCESS;

		if (WIFEXITED(status) && WEXITSTATUS(status) == WORKER_NEEDS_NEW_STATE)
			return log_error(
				EXIT_FAILURE,
				"ending, so that systemd sets up %s anew and restarts the service",
				monitor->state.path);

		bool crashed = WIFEXITED(status) || WTERMSIG(status) != SIGKILL;
		bool explained = quarantine_blame(monitor->setup.quarantine, crashed);

		early_deaths = now_ns() - start_ns < EARLY_NS ? early_deaths + !explained : 0;
		monitor->setup.restarts++;
		log_info("the worker has ended, and its recordings with it");
	}
	return log_error(EXIT_FAILURE, "giving up: %d workers in a row ended soon after they began",
			 MAX_EARLY_DEATHS);
}

static u64 heartbeat_interval(void)
{
	uint64_t watchdog_us = 0;

	sd_watchdog_enabled(0, &watchdog_us);
	return watchdog_us * NS_PER_US / HEARTBEATS_PER_WATCHDOG;
}

static bool is_made_by_systemd(const char *directory)
{
	const char *made = getenv("STATE_DIRECTORY");

	return made && strcmp(made, directory) == 0;
}

int monitor_run(const struct config *config, int (*worker_main)(const struct worker_setup *setup))
{
	const struct group *group = getgrnam(ACCESS_GROUP);
	CLEANUP(monitor_release)
	struct monitor monitor = { .worker_main = worker_main, .state = STATE_INIT };
	sigset_t signals = handled_signals();

	monitor.setup = (struct worker_setup){
		.config = config,
		.listener = -1,
		.monitor = getpid(),
		.access_group = group ? group->gr_gid : (gid_t)-1,
		.boot = state_boot(),
		.quarantine = quarantine_new(),
		.heartbeat_ns = heartbeat_interval(),
		.systemd_made_state = is_made_by_systemd(config->state_directory),
	};
	read_time_namespace();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (!preflight())
		return EXIT_FAILURE;
	if (config->connection >= 0)
		return run_workers(&monitor);
	monitor.setup.listener = listener_open(config->socket_path, &monitor.socket_file);
	if (monitor.setup.listener < 0)
		return EXIT_FAILURE;
	if (config->state_directory[0] && !state_open(&monitor.state, config->state_directory))
		return EXIT_FAILURE;
	return run_workers(&monitor);
}
