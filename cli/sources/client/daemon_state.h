/* What /proc tells of a daemon that is silent. */
#pragma once

#include "lib/base/base.h"

struct daemon_state {
	pid_t stopped; /* one of its two processes that a signal or a debugger has stopped, or 0 */
	bool is_monitor; /* which of them that is */
	bool is_running; /* the main thread of one of them is on a CPU, or waits for one */
};

/* Looks at the monitor with this pid and at its worker. All zero if they cannot be seen from here.
 */
struct daemon_state daemon_state_read(pid_t monitor);

/* Whether one of its processes is stopped. */
bool daemon_is_stopped(pid_t pid);
