/* The paths of the cgroups that BPF has announced, in bounded memory. */
#pragma once

#include "bpf/shared/events.h"
#include "lib/base/base.h"

struct cgroups;

/* An empty registry beside BPF's `cgroup_map`. */
struct cgroups *cgroups_new(u64 *cgroup_map);

/* Frees a registry, or NULL. */
void cgroups_free(struct cgroups *cgroups);

/* Takes note of a cgroup. */
void cgroups_add(struct cgroups *cgroups, const struct cgroup_event *event);

/* Whether it has been told of a cgroup. */
bool cgroups_has(const struct cgroups *cgroups, u64 id);

/* A path such as "/system.slice/redis.service", to be freed; empty if it is not known. */
char *cgroups_path(const struct cgroups *cgroups, u64 id);
