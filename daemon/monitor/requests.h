/* Answers the worker's requests, as those of a process that may have been taken over. */
#pragma once

#include "daemon/monitor/kernel.h"
#include "daemon/monitor/state.h"

/* A channel, and what may be reached through it. */
struct request_source {
	int channel;
	const struct config *config;
	const struct kernel *kernel;
	struct state *state; /* NULL on all channels but one, so it needs no lock */
};

/* Waits for one request and answers it; 0, or a negative errno once the channel is of no use. */
int requests_answer(const struct request_source *source);

/*
 * From its first request on, serves each channel in a thread of its own, so that a file system
 * that hangs holds up no other. The threads close the channels and end when the worker does.
 * Returns 0 or a negative errno.
 */
int requests_serve(const struct request_source sources[CHANNEL_COUNT]);

/* Once the worker has ended, waits for those threads; false if one is stuck. */
bool requests_await_end(void);
