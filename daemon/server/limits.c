#include "daemon/server/limits.h"

#include <errno.h>

#include "lib/protocol/message.h"

/* What ordinary users leave is always there for the privileged. */
static const struct {
	const char *name;
	struct occupancy most;
} limits[RESOURCES] = {
	[RESOURCE_CONNECTIONS] = { "connections", { 32, 512, 1024 } },
	[RESOURCE_RECORDINGS] = { "recordings", { 4, MAX_SESSIONS / 2, MAX_SESSIONS } },
	[RESOURCE_WALL_RECORDINGS] = { "wall recordings",
				       { 1, MAX_WALL_SESSIONS - 1, MAX_WALL_SESSIONS } },
	[RESOURCE_MEMORY_RECORDINGS] = { "memory recordings",
					 { 1, MAX_MEMORY_SESSIONS - 1, MAX_MEMORY_SESSIONS } },
	[RESOURCE_QUERIES] = { "history queries", { 4, 16, 32 } },
};

int limits_check(enum resource resource, struct occupancy taken, bool privileged,
		 struct error *error)
{
	struct occupancy most = limits[resource].most;
	const char *name = limits[resource].name;

	if (!privileged && taken.by_user >= most.by_user)
		return error_set(
			error, -EBUSY,
			"you are at the limit for %s, %zu for each user; wait for one to end", name,
			most.by_user);
	if (!privileged && taken.by_ordinary_users >= most.by_ordinary_users)
		return error_set(
			error, -EBUSY,
			"ordinary users are at their limit of %zu %s in all; wait for one to end, or use sudo",
			most.by_ordinary_users, name);
	if (taken.by_all >= most.by_all)
		return error_set(error, -EBUSY,
				 "thprofd is at its limit of %zu %s; wait for one to end",
				 most.by_all, name);
	return 0;
}

int limits_check_request(const struct recording_request *request, struct error *error)
{
	if (request->target.kind == TARGET_ALL || request->count.globs.count)
		return error_set(
			error, -EPERM,
			"permission denied: %s is not for ordinary users; " BECOME_PRIVILEGED,
			request->target.kind == TARGET_ALL ? "--all" : "--count");
	if (request->rate > MAX_USER_RATE)
		return error_set(
			error, -EPERM,
			"ordinary users may sample at up to %d Hz; lower -F, or " BECOME_PRIVILEGED,
			MAX_USER_RATE);
	return 0;
}
