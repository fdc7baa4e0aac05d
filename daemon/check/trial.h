/* Records a child that does a feature's work, as a client would. */
#pragma once

#include "daemon/check/features.h"
#include "lib/base/log.h"

/*
 * Speaks to a daemon on this connection. Returns 0 if the feature works; or else a negative errno
 * and why not, which is -EPIPE if the daemon has gone and -EINTR after a signal.
 */
int trial_run(const struct feature *feature, int connection, struct error *error);
