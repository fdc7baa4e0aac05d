/* Decides when a daemon that sends nothing is to be given up, and finds out why it is silent. */
#pragma once

#include "lib/base/log.h"

/* While waiting, call silence_check() this often. */
#define SILENCE_CHECK_MS 500

/* Times count only while this program is waiting, so not while it is suspended or busy. */
struct silence {
	u64 checked_ns;	  /* when, or 0 if the daemon has been heard since */
	u64 silent_ns;	  /* for how long the connection has been silent */
	u64 lifeless_ns;  /* for how long the daemon has shown no sign of life */
	int probe;	  /* a second connection, which has asked for the status; or -1 */
	bool was_stopped; /* at the last look */
};

#define SILENCE_INIT ((struct silence){ .probe = -1 })

struct connection;

/* Starts afresh: the daemon has been heard. */
void silence_end(struct silence *silence);

/* Never blocks. Returns 0 to go on waiting, or -ETIMEDOUT with the cause in `error`. */
int silence_check(struct connection *connection, struct error *error);
