/* "thprofd --check": tries each feature with a daemon and processes of its own. */
#pragma once

#include "daemon/base/config.h"

/*
 * Prints a line for each feature, and calls `run_daemon` in a child to try them on. Returns the
 * exit status: 0 unless a feature that was tried fails.
 */
int check_run(const struct config *config, int (*run_daemon)(const struct config *config));
