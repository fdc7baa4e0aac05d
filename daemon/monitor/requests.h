/* Answers the worker's requests. */
#pragma once

#include "daemon/monitor/channel.h"
#include "daemon/monitor/kernel.h"

/*
 * Serves a channel in a thread of its own, so that a file system that hangs holds up no other.
 * The thread closes the channel and ends when the worker does. Returns 0 or a negative errno.
 */
int requests_serve(const struct kernel *kernel, int state, int channel);

/* Once the worker has ended, waits for those threads; false if one is stuck. */
bool requests_await_end(void);
