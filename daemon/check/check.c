#include "daemon/check/check.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/check/trial.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/protocol/message.h"

#define CONNECT_POLL_US 10000

/* A daemon with the settings of the real one, but no history, and a socket in a private folder. */
struct own_daemon {
	int (*run)(const struct config *config);
	char *folder;
	struct sockaddr_un address;
	pid_t pid; /* 0 once it has ended */
	int log;
};

static volatile sig_atomic_t interrupted;

static void on_signal(UNUSED int number)
{
	interrupted = true;
}

static void own_daemon_stop(struct own_daemon *daemon)
{
	if (daemon->pid > 0) {
		kill(daemon->pid, SIGTERM);
		TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
	}
	daemon->pid = 0;
}

static void own_daemon_release(struct own_daemon *daemon)
{
	own_daemon_stop(daemon);
	rmdir(daemon->folder);
	free(daemon->folder);
	closep(&daemon->log);
}

static int own_daemon_start(struct own_daemon *daemon, const struct config *config)
{
	struct config own = *config;

	daemon->folder = xstrdup("/tmp/thprofd-check-XXXXXX");
	if (!mkdtemp(daemon->folder))
		return log_error(-1, "cannot make a folder in /tmp: %s", strerror(errno));
	snprintf(own.socket_path, sizeof(own.socket_path), "%s/socket", daemon->folder);
	socket_address(own.socket_path, &daemon->address);
	own.state_directory[0] = '\0';
	own.connection = -1;
	daemon->log = memfd_create("log", MFD_CLOEXEC);
	daemon->pid = daemon->log < 0 ? -1 : fork();
	if (daemon->pid)
		return daemon->pid > 0
			       ? 0
			       : log_error(-1, "cannot start a daemon: %s", strerror(errno));
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	dup2(daemon->log, STDERR_FILENO);
	/* As an ExecStartPre= of the service, it must not speak for the real daemon. */
	unsetenv("NOTIFY_SOCKET");
	exit(daemon->run(&own));
}

/* A connection, or -1 if it has ended. */
static int own_daemon_connect(struct own_daemon *daemon)
{
	for (; daemon->pid && !interrupted; usleep(CONNECT_POLL_US)) {
		AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (connect(fd, (struct sockaddr *)&daemon->address, sizeof(daemon->address)) == 0)
			return take_fd(&fd);
		if (waitpid(daemon->pid, NULL, WNOHANG))
			daemon->pid = 0;
	}
	return -1;
}

static void read_log(const struct own_daemon *daemon, struct buffer *text)
{
	for (ssize_t got;
	     (got = pread(daemon->log, buffer_reserve(text, KIB), KIB, (off_t)text->size)) > 0;)
		text->size += got;
	buffer_add_byte(text, 0);
}

/* The cause of its end is its last line, which is taken out of the log. */
static void take_last_words(const struct own_daemon *daemon, struct error *error)
{
	AUTO_BUFFER struct buffer text = {};

	read_log(daemon, &text);
	if (text.size < 2)
		return;
	text.data[text.size - 2] = '\0';

	const char *log = (const char *)text.data, *newline = strrchr(log, '\n');
	const char *line = newline ? newline + 1 : log, *after_name = strstr(line, ": ");

	if (ftruncate(daemon->log, line - log) == 0)
		error_format(error, "%s", after_name ? after_name + 2 : line);
}

static bool is_in_path(const char *program)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder[0] ? folder : ".", program);

		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

/* Prints its line; false if it fails. */
static bool try_feature(struct own_daemon *daemon, const struct feature *feature,
			bool is_turned_off)
{
	AUTO_FREE char *missing =
		feature->program && !is_in_path(feature->program)
			? xasprintf("there is no %s in the PATH", feature->program)
			: NULL;
	const char *excuse = !daemon->pid    ? "the daemon does not run"
			     : is_turned_off ? "the settings turn it off"
					     : missing;
	struct error error = { "the daemon has ended" };

	if (excuse) {
		printf("%-14s not tried: %s\n", feature->name, excuse);
		return true;
	}

	AUTO_CLOSE int connection = own_daemon_connect(daemon);
	int r = connection < 0 ? -EPIPE : trial_run(feature, connection, &error);

	if (interrupted)
		return false;
	if (r == -EPIPE) {
		own_daemon_stop(daemon);
		take_last_words(daemon, &error);
	}
	text_make_printable(error.text);
	printf("%-14s %s%s\n", feature->name, r ? "fails: " : "works", r ? error.text : "");
	return r == 0;
}

int check_run(const struct config *config, int (*run_daemon)(const struct config *config))
{
	CLEANUP(own_daemon_release) struct own_daemon daemon = { .run = run_daemon, .log = -1 };
	struct sigaction stop = { .sa_handler = on_signal };
	AUTO_BUFFER struct buffer log = {};
	bool all_work = true;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (own_daemon_start(&daemon, config) < 0)
		return EXIT_FAILURE;
	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	for (size_t i = 0; i < feature_count && !interrupted; i++)
		all_work &= try_feature(&daemon, &features[i],
					features[i].counted && config->no_probes);
	own_daemon_stop(&daemon);
	read_log(&daemon, &log);
	fputs((const char *)log.data, stderr);
	return all_work && !interrupted ? EXIT_SUCCESS : EXIT_FAILURE;
}
