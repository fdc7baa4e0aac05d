/* Finds the id of a cgroup. Each function returns 0, with the cause logged, if there is none. */
#pragma once

#include "lib/base/base.h"

/* A folder of the cgroup2 file system, or a path within it as /proc/PID/cgroup shows one. */
u64 cgroup_at_path(const char *path);

/* A running systemd unit; a name with no known suffix is a service's. */
u64 cgroup_of_unit(const char *unit);
