/* A live recording: the daemon's snapshots, its going and coming back, and the command if any. */
#pragma once

#include <poll.h>

#include "cli/record/child.h"
#include "cli/record/options.h"
#include "cli/sources/client/connection.h"
#include "cli/top/live_buffer.h"

/* Ctrl-C this often gives up on the daemon and on the command. One sender may signal twice. */
#define FEED_INTERRUPTS_TO_GIVE_UP 3

#define FEED_SOURCES 2

enum feed_state {
	FEED_RUNNING,
	FEED_BROKEN, /* the daemon is gone, and is waited for */
	FEED_ENDED,
};

struct feed {
	const struct record_options *options;
	bool reconnects; /* it waits for a daemon that went away */
	enum feed_state state;
	bool failed, stop_sent;
	struct connection connection;
	struct child child;
	struct live_buffer live;
	u64 received_ns, tried_ns;
};

#define FEED_INIT                                                                                  \
	((struct feed){ .state = FEED_ENDED, .connection = CONNECTION_INIT, .child = CHILD_INIT })

/* Starts sampling, and the command. Signals are to be caught first. 0, or -1 after logging. */
int feed_start(struct feed *feed, const struct record_options *options);

/* Fills in the FEED_SOURCES descriptors to wait for, at most for a second. */
void feed_sources(const struct feed *feed, struct pollfd *sources);

/* Does what is due after that wait. */
void feed_work(struct feed *feed, const struct pollfd *sources);

/* Ends the recording at once, and asks the command to end too. */
void feed_abandon(struct feed *feed);

/* Whether the command still runs and is worth waiting for. */
static inline bool feed_awaits_command(const struct feed *feed)
{
	return feed->child.pid && feed->child.interrupts < FEED_INTERRUPTS_TO_GIVE_UP;
}

/* Frees what it holds. */
void feed_release(struct feed *feed);
