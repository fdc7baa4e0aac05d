/* What an ordinary user may ask for, and how much of the daemon all of them may take up. */
#pragma once

#include "daemon/base/access.h"
#include "daemon/sessions/recording.h"

#define MAX_USER_RATE 2000

enum resource {
	RESOURCE_CONNECTIONS,
	RESOURCE_RECORDINGS,
	RESOURCE_WALL_RECORDINGS,
	RESOURCE_MEMORY_RECORDINGS,
	RESOURCE_QUERIES,
	RESOURCES,
};

/* How much of one resource is taken. */
struct occupancy {
	size_t by_user, by_ordinary_users, by_all;
};

/* Whether a client may take one more; 0, or a negative errno and why for the user. */
int limits_check(enum resource resource, struct occupancy taken, bool privileged,
		 struct error *error);

/* Whether an ordinary user may make this recording; the same results. */
int limits_check_request(const struct recording_request *request, struct error *error);
