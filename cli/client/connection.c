#include "cli/client/connection.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "cli/client/private_daemon.h"

#define ANSWER_TIMEOUT_SECONDS 15
#define START_TIMEOUT_SECONDS 120 /* a private daemon has its programs to load first */

static int connect_to(const char *path)
{
	struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_SECONDS };
	struct sockaddr_un address;
	int r = socket_address(path, &address);

	if (r < 0)
		return r;

	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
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

	if (r != -ENOENT && r != -ECONNREFUSED)
		return r == 0 ? 0
			      : log_error(r, "cannot reach thprofd at %s: %s; %s", path,
					  strerror(-r),
					  r == -EACCES ? "use sudo"
						       : "check --socket and THPROF_SOCKET");
	if (is_default && may_start && geteuid() == 0) {
		connection->fd = private_daemon_start(&connection->private_daemon);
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

void connection_close(struct connection *connection)
{
	closep(&connection->fd);
	chunk_reader_release(&connection->in);
	if (connection->private_daemon)
		waitpid(connection->private_daemon, NULL, 0);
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

int connection_await(struct connection *connection, struct chunk *chunk)
{
	struct pollfd readable = { .fd = connection->fd, .events = POLLIN };
	int seconds = connection->private_daemon ? START_TIMEOUT_SECONDS : ANSWER_TIMEOUT_SECONDS;
	int r;

	while ((r = connection_next(connection, chunk)) == 0) {
		if (TEMP_FAILURE_RETRY(poll(&readable, 1, seconds * 1000)) == 0)
			return log_error(
				-ETIMEDOUT,
				"thprofd at %s gave no answer in %d s; restart it with \"systemctl restart thprofd\"",
				connection->path, seconds);
		if (connection_fill(connection))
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
