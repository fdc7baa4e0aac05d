/* Decides when a daemon that sends nothing is to be given up, and finds out why it is silent. */
#pragma once

#include "lib/base/log.h"

/* While waiting, call watchdog_check() this often. */
#define WATCHDOG_CHECK_MS 500

/* Times count only while this program is waiting, so not while it is suspended or busy. */
struct watchdog {
	u64 checked_ns;	     /* when, or 0 if the daemon has been heard since */
	u64 silent_ns;	     /* for how long the connection has been silent */
	u64 unresponsive_ns; /* for how long the daemon has shown no sign of life */
	int probe;	     /* a second connection, which has asked for the status; or -1 */
	bool was_stopped;    /* at the last look */
};

#define WATCHDOG_INIT ((struct watchdog){ .probe = -1 })

struct connection;

/* Starts afresh: the daemon has been heard. */
void watchdog_reset(struct watchdog *watchdog);

/* Never blocks. Returns 0 to go on waiting, or -ETIMEDOUT with the cause in `error`. */
int watchdog_check(struct connection *connection, struct error *error);
