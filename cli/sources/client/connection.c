#include "cli/sources/client/connection.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/sources/client/daemon_state.h"
#include "cli/sources/client/private_daemon.h"

/* For the daemon to take a connection or a request, which the kernel mostly does for it. */
#define SEND_TIMEOUT_SECONDS 15

/* A private daemon gives a file system that hangs up to 15 s. */
#define END_POLL_US 2000
#define END_POLLS (30 * 1000000 / END_POLL_US)

static int connect_to(const char *path)
{
	struct timeval timeout = { .tv_sec = SEND_TIMEOUT_SECONDS };
	struct sockaddr_un address;
	int r = socket_address(path, &address);

	if (r < 0)
		return r;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) < 0)
		return -errno;
	return take_fd(&fd);
}

bool connection_try(struct connection *connection, const char *path)
{
	const char *from_environment = getenv("THPROF_SOCKET");

	if (!path)
		path = from_environment && from_environment[0] ? from_environment
							       : DEFAULT_SOCKET_PATH;
	connection->path = path;
	connection->fd = connect_to(path);
	return connection->fd >= 0;
}

int connection_open(struct connection *connection, const char *path, bool may_start)
{
	connection_try(connection, path);
	path = connection->path;

	int r = MIN(connection->fd, 0);
	bool is_default = strcmp(path, DEFAULT_SOCKET_PATH) == 0;

	if (r == -EAGAIN)
		return log_error(
			r,
			"thprofd at %s has taken no connection for %d s: it is stopped, or hangs; restart it with \"systemctl restart thprofd\"",
			path, SEND_TIMEOUT_SECONDS);
	if (r != -ENOENT && r != -ECONNREFUSED)
		return r == 0 ? 0
			      : log_error(r, "cannot reach thprofd at %s: %s; %s", path,
					  strerror(-r),
					  r == -EACCES ? "use sudo"
						       : "check --socket and THPROF_SOCKET");
	if (is_default && may_start && geteuid() == 0) {
		connection->fd =
			private_daemon_start(&connection->private_daemon, connection->needs);
		return MIN(connection->fd, 0);
	}
	if (is_default)
		return log_error(
			r,
			"cannot reach thprofd at %s: not running; start it with \"systemctl start thprofd\"%s",
			path, may_start ? ", or record with sudo" : "");
	return log_error(
		r, "cannot reach thprofd at %s: not running; start it with \"thprofd --socket %s\"",
		path, path);
}

pid_t connection_daemon_pid(const struct connection *connection)
{
	struct ucred listener = {};
	socklen_t size = sizeof(listener);

	getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &listener, &size);
	return connection->private_daemon ?: listener.pid;
}

/* Its worker dies with it. */
static void end_private_daemon(pid_t pid)
{
	for (int polls = 1; waitpid(pid, NULL, WNOHANG) == 0; polls++) {
		if (polls == END_POLLS ||
		    (polls % (END_POLLS / 30) == 0 && daemon_state_read(pid).stopped)) {
			kill(pid, SIGKILL);
			return;
		}
		usleep(END_POLL_US);
	}
}

void connection_close(struct connection *connection)
{
	closep(&connection->fd);
	watchdog_reset(&connection->watchdog);
	chunk_reader_release(&connection->in);
	if (connection->private_daemon)
		end_private_daemon(connection->private_daemon);
	*connection = CONNECTION_INIT;
}

void connection_send(struct connection *connection, json_t *message)
{
	AUTO_BUFFER struct buffer out = {};

	if (!connection->header_sent)
		stream_add_header(&out);
	connection->header_sent = true;
	message_add(&out, message);
	while (out.size) {
		ssize_t sent =
			TEMP_FAILURE_RETRY(send(connection->fd, out.data, out.size, MSG_NOSIGNAL));

		if (sent < 0)
			return;
		buffer_drop(&out, sent);
	}
}

bool connection_fill(struct connection *connection)
{
	watchdog_reset(&connection->watchdog);
	return chunk_reader_fill(&connection->in, connection->fd) > 0;
}

int connection_next(struct connection *connection, struct chunk *chunk)
{
	struct error error;
	int r = chunk_reader_next(&connection->in, chunk, &error);

	return r < 0 ? log_error(r, "cannot read the answer from %s: %s", connection->path,
				 error.text)
		     : r;
}

int connection_poll(struct connection *connection, struct pollfd *sources, size_t count)
{
	struct error error;

	if (TEMP_FAILURE_RETRY(poll(sources, count, WATCHDOG_CHECK_MS)) < 0)
		return log_error(-errno, "cannot wait for thprofd: %s", strerror(errno));
	if (!sources[0].revents && watchdog_check(connection, &error) < 0)
		return log_error(-ETIMEDOUT, "%s", error.text);
	return 0;
}

int connection_await(struct connection *connection, struct chunk *chunk)
{
	struct pollfd readable = { .fd = connection->fd, .events = POLLIN };
	int r;

	while ((r = connection_next(connection, chunk)) == 0) {
		r = connection_poll(connection, &readable, 1);
		if (r < 0)
			return r;
		if (!readable.revents || connection_fill(connection))
			continue;
		if (connection->private_daemon)
			return log_error(-EPIPE, "the private thprofd could not start");
		return log_error(
			-EPIPE,
			"thprofd at %s closed the connection; \"journalctl -u thprofd\" may say why",
			connection->path);
	}
	return r;
}

json_t *connection_ask(struct connection *connection, json_t *request)
{
	struct chunk chunk;

	connection_send(connection, request);
	if (connection_await(connection, &chunk) < 0)
		return NULL;

	AUTO_JSON json_t *reply = message_parse(&chunk);

	if (!reply)
		log_info("cannot read the answer from %s: it is no message", connection->path);
	else if (strcmp(message_string(reply, "reply"), "error") == 0)
		log_info("%s", message_string(reply, "message"));
	else
		return TAKE_PTR(reply);
	return NULL;
}
