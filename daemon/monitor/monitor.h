/*
 * The process that keeps the capabilities. It loads BPF, starts the worker, and then only opens
 * things for it: it reads no binary and talks to no client.
 */
#pragma once

#include "daemon/ipc/worker_setup.h"

/* Runs the daemon until it is told to stop, and `worker_main` in a child; returns the exit status.
 */
int monitor_run(const struct config *config, int (*worker_main)(const struct worker_setup *setup));
