/*
 * The process that keeps the capabilities. It loads BPF, starts the worker, and then only opens
 * things for it: it reads no binary and talks to no client.
 */
#pragma once

#include "daemon/base/config.h"

/* Runs the daemon until it is told to stop; returns the exit status. */
int monitor_run(const struct config *config);
