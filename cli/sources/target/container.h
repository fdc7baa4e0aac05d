/* What --container means: on this machine now, and in a profile. */
#pragma once

#include "lib/options/options.h"
#include "lib/profile/profile.h"
#include "lib/protocol/container.h"

/* An id or its start, in lower case; empty for none. */
struct container_prefix {
	char text[CONTAINER_ID_LENGTH + 1];
};

option_parser option_container; /* struct container_prefix */

#define CONTAINER_OPTION(type, member, help)                                                       \
	{                                                                                          \
		"container", "ID", help, INTO(type, member, option_container),                     \
			.flags = OPTION_ONCE | OPTION_NOT_EMPTY                                    \
	}

/* The id of the cgroup of the one running container that is meant; 0, with the cause logged. */
u64 container_find_cgroup(const struct container_prefix *prefix, bool *is_version_1);

/* Whether a thread is in such a container. With an empty prefix, every thread is. */
bool container_has_thread(const struct container_prefix *prefix, const struct profile *profile,
			  const struct profile_thread *thread);

/*
 * Fails, with the cause logged, if a profile has threads of several such containers, or of none.
 * `source` is the profile in words; with NULL, it may have none.
 */
int container_check_profile(const struct container_prefix *prefix, const struct profile *profile,
			    const char *source);
