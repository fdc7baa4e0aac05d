/* Which container a cgroup belongs to, by the names that the engines give their cgroups. */
#pragma once

#include "lib/base/base.h"

#define CONTAINER_ID_LENGTH 64
#define CONTAINER_SHORT_ID_LENGTH 12
#define CONTAINER_ID_DIGITS "0123456789abcdef"

struct container {
	char id[CONTAINER_ID_LENGTH + 1];
	const char *engine; /* such as "docker", or "container" if the path does not say */
	size_t path_length; /* of its own cgroup; the rest of the path lies below it */
};

/* What follows the engine in a name such as "docker-4f797c539e6c"; or all of another name. */
const char *container_skip_engine(const char *name);

/*
 * The innermost container in a cgroup's path whose id begins with `prefix`, which may be empty.
 * Containers nest, as the pods of a cluster that runs in Docker do.
 */
bool container_of_cgroup(const char *path, const char *prefix, struct container *container);
