#include "daemon/server/record_request.h"

#include <errno.h>
#include <string.h>

#define MAX_DURATION_NS (100ULL * 365 * 86400 * NS_PER_SEC)
#define MAX_DESCRIPTION_LENGTH 4096

static int parse_ids(const json_t *list, struct target *target, struct error *error)
{
	size_t count = json_array_size(list);

	if (!count || count > MAX_TARGET_IDS)
		return error_set(error, -EINVAL, "a target takes 1 to %d ids", MAX_TARGET_IDS);
	for (size_t i = 0; i < count; i++) {
		json_int_t id = json_integer_value(json_array_get(list, i));

		if (id <= 0 || id > INT32_MAX)
			return error_set(error, -EINVAL, "a target's ids are positive numbers");
		VECTOR_PUSH(&target->ids, id);
	}
	return 0;
}

static int parse_target(const json_t *object, pid_t client, struct target *target,
			struct error *error)
{
	static const char *const kinds[] = {
		[TARGET_ALL] = "all",
		[TARGET_PROCESSES] = "processes",
		[TARGET_THREADS] = "threads",
		[TARGET_NAME] = "name",
		[TARGET_DESCENDANTS] = "descendants",
		[TARGET_CGROUP] = "cgroup",
	};
	size_t kind = 0;

	while (kind < ARRAY_SIZE(kinds) && strcmp(kinds[kind], message_string(object, "kind")) != 0)
		kind++;
	target->kind = kind;
	target->glob = message_string(object, "glob");
	target->cgroup = message_number(object, "id");

	switch (kind) {
	case TARGET_PROCESSES:
	case TARGET_THREADS:
		return parse_ids(json_object_get(object, "ids"), target, error);
	case TARGET_DESCENDANTS:
		if (!client)
			return error_set(
				error, -EINVAL,
				"thprofd cannot see a command that runs outside its PID namespace; enter it with nsenter");
		VECTOR_PUSH(&target->ids, client);
		return 0;
	case TARGET_CGROUP:
		return target->cgroup ? 0
				      : error_set(error, -EINVAL, "a cgroup target needs an id");
	case TARGET_ALL:
	case TARGET_NAME:
		return 0;
	default:
		return error_set(error, -EINVAL, "the request has no target of a known kind");
	}
}

int record_request_parse(const json_t *message, pid_t client, struct session_request *request,
			 struct error *error)
{
	*request = (struct session_request){
		.description = message_string(message, "description"),
		.rate = message_number(message, "rate"),
		.wall = json_is_true(json_object_get(message, "wall")),
		.duration_ns = MIN(message_number(message, "duration_ns"), MAX_DURATION_NS),
		.grouping = strcmp(message_string(message, "grouping"), "thread") == 0
				    ? GROUP_THREAD
				    : GROUP_PROCESS,
	};
	if (!request->rate)
		return error_set(error, -EINVAL, "the request has no rate");
	if (strlen(request->description) > MAX_DESCRIPTION_LENGTH)
		return error_set(error, -EINVAL, "a description has at most %d bytes",
				 MAX_DESCRIPTION_LENGTH);
	return parse_target(json_object_get(message, "target"), client, &request->target, error);
}
