/* Finds the perf maps that may name a process's generated code. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/monitor/kernel.h"

/*
 * A descriptor, or a negative errno: -ESRCH if the process is gone, and -ECHILD for an inherited
 * map of one that is no mere fork. Of such a map, the reply's size is what predates the fork.
 */
int open_perf_map(const struct kernel *kernel, const struct perf_map_request *request,
		  struct monitor_reply *reply);
