#pragma once
/* The process that does all parsing and serves the clients, with no privilege. */

#include "daemon/ipc/worker_setup.h"

/* Runs in the monitor's child, with SIGTERM blocked; returns the exit status. */
int worker_run(const struct worker_setup *setup);
