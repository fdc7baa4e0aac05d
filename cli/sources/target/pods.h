/* The names of Kubernetes containers, from the names of the kubelet's log files on this machine. */
#pragma once

#include "lib/base/log.h"
#include "lib/protocol/container.h"

/*
 * "NAMESPACE/POD/CONTAINER" for the container in a cgroup's path, to be freed; or NULL. One that
 * has no log file, as a pod's sandbox, has its short id in place of its name.
 */
char *pod_container_name(const char *cgroup, const struct container *container);

/* The id of the one container with such a name, to be freed; or NULL, with an option's error. */
char *pod_container_id(const char *unit, struct error *error);
