/* "thprofd --check": tries each feature with a daemon and processes of its own. */
#pragma once

#include "daemon/base/config.h"

/* Prints a line for each feature. Returns the exit status: 0 unless one that was tried fails. */
int check_run(const struct config *config);
