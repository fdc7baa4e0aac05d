/* Finds cgroups. Their ids are 0, with the cause logged, if there is none. */
#pragma once

#include "lib/base/base.h"

/* A folder of the cgroup2 file system, or a path within it as /proc/PID/cgroup shows one. */
u64 cgroup_at_path(const char *path);

/* A running systemd unit; a name with no known suffix is a service's. */
u64 cgroup_of_unit(const char *unit);

/* A unit's name with its suffix, to be freed. */
char *full_unit_name(const char *unit);

/* A cgroup's path without the usual mount point, if it begins with that. */
const char *cgroup_within_hierarchy(const char *path);
