/* The cgroup version 2 hierarchy, as this process sees it. */
#pragma once

#include "lib/base/base.h"

/* Where it is mounted, or NULL. */
const char *cgroup_root(void);

/* Whether that is all of it, and not the part of a container. */
bool cgroup_root_is_the_kernels(void);

/* 0 if it is mounted; otherwise a negative errno, with the cause logged. */
int cgroup_require_version_2(void);

/* For a filter of the history, which may hold other boots: warns if the host has only version 1. */
void cgroup_warn_of_version_1(void);

/* The id of one of its folders, or of a path as /proc/PID/cgroup shows it; 0, with the cause
 * logged. */
u64 cgroup_at_path(const char *path);

/* A cgroup's path without the usual mount point, if it begins with that. */
const char *cgroup_within_hierarchy(const char *path);
