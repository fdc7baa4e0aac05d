#include "cli/sources/client/watchdog.h"

#include <errno.h>
#include <sys/socket.h>

#include "cli/sources/client/connection.h"
#include "cli/sources/client/daemon_state.h"
#include "lib/base/io.h"

/* After this, signs of life are looked for, at this interval. */
#define LOOK_INTERVAL_NS (5 * NS_PER_SEC)

#define TIMEOUT_NS (15 * NS_PER_SEC)
#define MID_RECORDING_LIMIT_NS (60 * NS_PER_SEC) /* that of the service's watchdog */
#define LIVE_LIMIT_NS (600 * NS_PER_SEC)
/* It takes no second connection, and has its programs to load first. */
#define PRIVATE_TIMEOUT_NS (120 * NS_PER_SEC)

#define LONGEST_STEP_NS (2 * NS_PER_MS * WATCHDOG_CHECK_MS)

void watchdog_reset(struct watchdog *watchdog)
{
	closep(&watchdog->probe);
	*watchdog = WATCHDOG_INIT;
}

static int start_probe(const char *path)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	AUTO_BUFFER struct buffer out = {};
	struct sockaddr_un address;

	if (fd < 0 || socket_address(path, &address) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		return -1;
	stream_add_header(&out);
	message_add(&out, json_pack("{s:s}", "request", "status"));
	send(fd, out.data, out.size, MSG_NOSIGNAL);
	return take_fd(&fd);
}

/* Even a refusal is a sign of life. */
static bool is_probe_answered(struct watchdog *watchdog)
{
	char byte;
	ssize_t got = watchdog->probe < 0 ? 0 : recv(watchdog->probe, &byte, 1, 0);

	if (got >= 0 || errno != EAGAIN)
		closep(&watchdog->probe);
	return got > 0;
}

static int explain(const struct connection *connection, struct daemon_state state, bool lives,
		   struct error *error)
{
	u64 seconds = connection->watchdog.silent_ns / NS_PER_SEC;
	const char *part = state.is_monitor ? "monitor" : "worker";

	if (connection->private_daemon)
		return error_set(error, -ETIMEDOUT,
				 "the private thprofd gave no answer in %llu s: it %s; try again",
				 seconds, state.stopped ? "was stopped by a signal" : "hangs");
	if (state.stopped)
		return error_set(
			error, -ETIMEDOUT,
			"thprofd at %s gave no answer in %llu s: its %s is stopped; continue it with \"kill -CONT %d\"",
			connection->path, seconds, part, state.stopped);
	return error_set(
		error, -ETIMEDOUT,
		"thprofd at %s gave no answer in %llu s: %s; restart it with \"systemctl restart thprofd\"",
		connection->path, seconds,
		lives ? "it runs, but gets no further with this request, as when its disk hangs"
		      : "it is stopped or frozen, or hangs");
}

int watchdog_check(struct connection *connection, struct error *error)
{
	struct watchdog *watchdog = &connection->watchdog;
	u64 now = now_ns(), before_ns = watchdog->silent_ns;
	u64 step_ns = MIN(now - (watchdog->checked_ns ?: now), LONGEST_STEP_NS);

	watchdog->checked_ns = now;
	watchdog->silent_ns += step_ns;
	watchdog->unresponsive_ns += step_ns;
	if (watchdog->silent_ns / LOOK_INTERVAL_NS == before_ns / LOOK_INTERVAL_NS)
		return 0;

	struct daemon_state state = daemon_state_read(connection_daemon_pid(connection));
	bool lives = (is_probe_answered(watchdog) || state.is_running) && !state.stopped;
	bool stays_stopped = state.stopped && watchdog->was_stopped;
	u64 limit_ns = connection->private_daemon && !state.stopped ? PRIVATE_TIMEOUT_NS
		       : connection->is_in_mid_recording	    ? MID_RECORDING_LIMIT_NS
								    : TIMEOUT_NS;

	/* One that has just been continued gets the time to answer. */
	if (lives || (watchdog->was_stopped && !state.stopped))
		watchdog->unresponsive_ns = 0;
	watchdog->was_stopped = state.stopped;
	if ((watchdog->unresponsive_ns >= limit_ns && (stays_stopped || !state.stopped)) ||
	    watchdog->silent_ns >= LIVE_LIMIT_NS)
		return explain(connection, state, lives, error);
	if (watchdog->probe < 0 && !connection->private_daemon)
		watchdog->probe = start_probe(connection->path);
	return 0;
}
