/* A connection to thprofd. Every function logs its own failure. */
#pragma once

#include "lib/protocol/message.h"

struct connection {
	int fd;
	const char *path;
	pid_t private_daemon; /* or 0 */
	struct chunk_reader in;
	bool header_sent;
};

#define CONNECTION_INIT ((struct connection){ .fd = -1 })

/*
 * Connects to `path`, or for NULL to THPROF_SOCKET or the default. With `may_start`, root gets a
 * private daemon when there is none on the default socket. Returns 0 or a negative errno.
 */
int connection_open(struct connection *connection, const char *path, bool may_start);

/* Connects to a daemon that is running; false, with nothing logged, if it cannot. */
bool connection_try(struct connection *connection, const char *path);

/* Closes it, and waits for a private daemon to end. */
void connection_close(struct connection *connection);

/* Sends a message, and drops the reference to it. If the daemon is gone, the next read tells. */
void connection_send(struct connection *connection, json_t *message);

/* Reads once, which blocks unless the socket is readable; false, with nothing logged, at its end.
 */
bool connection_fill(struct connection *connection);

/* Like chunk_reader_next(), on what has been read. */
int connection_next(struct connection *connection, struct chunk *chunk);

/* Waits for the next chunk, but not for ever; 1 or a negative errno. */
int connection_await(struct connection *connection, struct chunk *chunk);

/* Sends a request and waits for its reply; NULL if there is none, or if it is an error. */
json_t *connection_ask(struct connection *connection, json_t *request);
