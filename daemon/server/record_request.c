#include "daemon/server/record_request.h"

#include <errno.h>
#include <string.h>

#define MAX_DURATION_NS (100ULL * 365 * 86400 * NS_PER_SEC)
#define MAX_DESCRIPTION_LENGTH 4096
#define MAX_COUNT_GLOBS 64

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
		[TARGET_UNIT] = "unit",
	};
	size_t kind = 0;

	while (kind < ARRAY_SIZE(kinds) && strcmp(kinds[kind], message_string(object, "kind")) != 0)
		kind++;
	target->kind = kind;
	target->glob = message_string(object, "glob");
	target->cgroup = message_number(object, "id");
	if (json_is_true(json_object_get(object, "version_1")) && target->cgroup)
		target->cgroup ^= CGROUP_V1_TAG;
	target->children =
		kind == TARGET_PROCESSES && json_is_true(json_object_get(object, "children"));
	target->unit = message_string(object, "unit");
	target->system_only = json_is_true(json_object_get(object, "system_only"));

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
	case TARGET_UNIT:
		return 0;
	default:
		return error_set(error, -EINVAL, "the request has no target of a known kind");
	}
}

static bool parse_texts(const json_t *list, size_t limit, text_list *texts)
{
	for (size_t i = 0; i < json_array_size(list) && i < limit; i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && text[0] && strlen(text) < PATH_MAX)
			VECTOR_PUSH(texts, text);
	}
	return texts->count && texts->count == json_array_size(list);
}

/* A command is forked first and held before its exec, so that it meets its probes in place. */
static int parse_count(const json_t *object, pid_t client, struct recording_request *request,
		       struct error *error)
{
	struct count_request *count = &request->count;

	if (!parse_texts(json_object_get(object, "globs"), MAX_COUNT_GLOBS, &count->globs))
		return error_set(error, -EINVAL, "--count takes 1 to %d globs, none of them empty",
				 MAX_COUNT_GLOBS);
	if (request->target.kind != TARGET_DESCENDANTS)
		return 0;
	if (message_number(object, "client_pid") != (u64)client)
		return error_set(
			error, -EINVAL,
			"thprofd cannot count a command's calls in another PID namespace; start it, and use --pid");
	count->command = MIN(message_number(object, "command_pid"), INT32_MAX);
	if (!count->command ||
	    !parse_texts(json_object_get(object, "files"), MAX_TARGET_IDS, &count->files))
		return error_set(error, -EINVAL, "counting a command takes its pid and its files");
	request->target.ids.items[0] = count->command;
	request->target.is_launched = true;
	return 0;
}

static int parse_value(const json_t *message, struct recording_request *request,
		       struct error *error)
{
	const char *name = message_string(message, "value");
	bool wall = json_is_true(json_object_get(message, "wall"));
	int type = name[0] ? value_type_named(name) : VALUE_CPU;

	if (type < 0)
		return error_set(error, -EINVAL, "this thprofd cannot record \"%.40s\"; upgrade it",
				 name);
	if (type == VALUE_MEMORY && (wall || json_object_get(message, "count")))
		return error_set(error, -EINVAL, "a memory recording has no waits and no counts");
	request->value_type = wall ? VALUE_WALL : type;
	if (type == VALUE_MEMORY)
		request->rate = 0;
	else if (!request->rate)
		return error_set(error, -EINVAL, "the request has no rate");
	return 0;
}

void record_request_release(struct recording_request *request)
{
	free(request->target.ids.items);
	free(request->count.globs.items);
	free(request->count.files.items);
}

int record_request_parse(const json_t *message, pid_t client, struct recording_request *request,
			 struct error *error)
{
	*request = (struct recording_request){
		.description = message_string(message, "description"),
		.rate = message_number(message, "rate"),
		.holders = json_is_true(json_object_get(message, "holders")),
		.titles = json_is_true(json_object_get(message, "titles")),
		.watched = json_is_true(json_object_get(message, "watched")),
		.duration_ns = MIN(message_number(message, "duration_ns"), MAX_DURATION_NS),
		.grouping = strcmp(message_string(message, "grouping"), "thread") == 0
				    ? GROUP_THREAD
				    : GROUP_PROCESS,
	};
	if (parse_value(message, request, error) < 0)
		return -EINVAL;
	if (strlen(request->description) > MAX_DESCRIPTION_LENGTH)
		return error_set(error, -EINVAL, "a description has at most %d bytes",
				 MAX_DESCRIPTION_LENGTH);

	const json_t *count = json_object_get(message, "count");
	int r = parse_target(json_object_get(message, "target"), client, &request->target, error);

	return r || !count ? r : parse_count(count, client, request, error);
}
