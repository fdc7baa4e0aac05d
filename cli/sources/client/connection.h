/* A connection to thprofd. Every function logs its own failure. */
#pragma once

#include <poll.h>

#include "cli/sources/client/watchdog.h"
#include "lib/options/options.h"
#include "lib/protocol/message.h"
#include "lib/protocol/needs.h"

/* The row of --socket, for a command's table. */
#define SOCKET_OPTION(type, member)                                                                \
	{                                                                                          \
		"socket", "PATH", "the daemon's socket (or THPROF_SOCKET)",                        \
			INTO(type, member, option_text), .complete = COMPLETE_FILE                 \
	}

struct connection {
	int fd;
	const char *path;
	pid_t private_daemon; /* or 0 */
	enum needs needs;     /* for a private daemon; set it before opening */
	struct chunk_reader in;
	bool header_sent;
	bool is_in_mid_recording; /* so a daemon that pauses for longer may still catch up */
	struct watchdog watchdog;
};

#define CONNECTION_INIT ((struct connection){ .fd = -1, .watchdog.probe = -1 })

/*
 * Connects to `path`, or for NULL to THPROF_SOCKET or the default. With `may_start`, root gets a
 * private daemon when there is none on the default socket. Returns 0 or a negative errno.
 */
int connection_open(struct connection *connection, const char *path, bool may_start);

/* Connects to a daemon that is running; false, with nothing logged, if it cannot. */
bool connection_try(struct connection *connection, const char *path);

/* The pid of the daemon's monitor, or 0 if it is outside this PID namespace. */
pid_t connection_daemon_pid(const struct connection *connection);

/* Closes it, and waits for a private daemon to end; it kills one that does not. */
void connection_close(struct connection *connection);

/* Sends a message, and drops the reference to it. If the daemon is gone, the next read tells. */
void connection_send(struct connection *connection, json_t *message);

/* Reads once, which blocks unless the socket is readable; false, with nothing logged, at its end.
 */
bool connection_fill(struct connection *connection);

/* Like chunk_reader_next(), on what has been read. */
int connection_next(struct connection *connection, struct chunk *chunk);

/*
 * Like poll() for a moment, on sources of which the first is the connection. Returns 0, also with
 * nothing ready, or a negative errno once the daemon has been silent for too long.
 */
int connection_poll(struct connection *connection, struct pollfd *sources, size_t count);

/* Waits for the next chunk, but not for ever; 1 or a negative errno. */
int connection_await(struct connection *connection, struct chunk *chunk);

/* Sends a request and waits for its reply; NULL if there is none, or if it is an error. */
json_t *connection_ask(struct connection *connection, json_t *request);
