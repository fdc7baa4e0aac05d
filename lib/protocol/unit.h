/* Which cgroups a request means by a systemd unit. bpf/units.h applies the same rule in the kernel.
 */
#pragma once

#include "lib/base/base.h"

/* systemd's limit, and that of a cgroup's name. */
#define MAX_UNIT_LENGTH 255

/* For a template such as "getty@.service", its suffix ".service"; otherwise NULL. */
const char *unit_template_suffix(const char *unit);

/*
 * Whether the cgroup at `path` is the unit's or lies below it. A template stands for all its
 * instances. The system's units have only slices above them, unlike users' and containers'.
 */
bool unit_holds_cgroup(const char *unit, bool system_only, const char *path);
