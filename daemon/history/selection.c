#include "daemon/history/selection.h"

#include <errno.h>
#include <string.h>

#include "bpf/shared/name_pattern.h"
#include "daemon/sessions/name_pattern.h"
#include "lib/base/text.h"
#include "lib/protocol/container.h"
#include "lib/protocol/unit.h"

static bool parse_ids(const json_t *list, struct pool *ids)
{
	for (size_t i = 0; i < json_array_size(list) && i < MAX_TARGET_IDS; i++) {
		json_int_t id = json_integer_value(json_array_get(list, i));

		if (id <= 0 || id > INT32_MAX)
			return false;
		pool_intern(ids, &(u32){ id });
	}
	return !list || (ids->count && json_array_size(list) <= MAX_TARGET_IDS);
}

/* With one slash before and after each part, so that only whole parts match. */
static char *between_slashes(const char *path)
{
	char *copy = xasprintf("/%s/", path), *out = copy + 1;

	for (const char *at = out; *at; at++)
		if (*at != '/' || out[-1] != '/')
			*out++ = *at;
	*out = '\0';
	return copy;
}

int selection_parse(struct selection *selection, const json_t *message, struct error *error)
{
	const char *name = message_string(message, "name");
	const char *cgroup = message_string(message, "cgroup");
	const char *unit = message_string(message, "unit");
	const char *container = message_string(message, "container");

	*selection = (struct selection){
		.since_ns = message_number(message, "since_ns"),
		.until_ns = message_number(message, "until_ns") ?: INT64_MAX,
		.pids = POOL_OF(u32),
		.tids = POOL_OF(u32),
		.name = name[0] ? xcalloc(1, sizeof(struct name_pattern)) : NULL,
		.cgroup = cgroup[0] ? between_slashes(cgroup) : NULL,
		.unit = unit[0] ? xstrdup(unit) : NULL,
		.container = container[0] ? xstrdup(container) : NULL,
		.titles = json_is_true(json_object_get(message, "titles")),
		.system_only = json_is_true(json_object_get(message, "system_only")),
		.waits = json_is_true(json_object_get(message, "waits")),
		.usage = json_is_true(json_object_get(message, "usage")),
		.only_totals = json_is_true(json_object_get(message, "only_totals")),
		.only_incidents = json_is_true(json_object_get(message, "only_incidents")),
		.description = xasprintf("%.4096s", message_string(message, "description")),
		.grouping = strcmp(message_string(message, "grouping"), "thread") == 0
				    ? GROUP_THREAD
				    : GROUP_PROCESS,
	};
	if (!parse_ids(json_object_get(message, "pids"), &selection->pids) ||
	    !parse_ids(json_object_get(message, "tids"), &selection->tids))
		return error_set(error, -EINVAL, "a filter takes 1 to %d positive ids",
				 MAX_TARGET_IDS);
	if (selection->name && !name_pattern_compile(name, selection->name))
		return error_set(error, -EINVAL,
				 "no name can match \"%s\": the kernel keeps only %d bytes of one",
				 name, TASK_NAME_SIZE - 1);
	return 0;
}

void selection_release(struct selection *selection)
{
	pool_release(&selection->pids);
	pool_release(&selection->tids);
	free(selection->name);
	free(selection->cgroup);
	free(selection->unit);
	free(selection->container);
	free(selection->description);
}

static bool is_among(const struct pool *ids, u32 id)
{
	return !ids->count || pool_find(ids, &id) != POOL_NONE;
}

/* A name with a slash stands for several parts of the path. */
static bool is_in_unit(const struct selection *selection, const char *path)
{
	AUTO_FREE char *parts =
		strchr(selection->unit, '/') ? between_slashes(selection->unit) : NULL;

	return parts ? strstr(path, parts) != NULL
		     : unit_holds_cgroup(selection->unit, selection->system_only, path);
}

static bool wants_cgroup(const struct selection *selection, const char *cgroup)
{
	struct container container;

	if (selection->container && !container_of_cgroup(cgroup, selection->container, &container))
		return false;
	if (!selection->cgroup && !selection->unit)
		return true;

	AUTO_FREE char *path = between_slashes(cgroup);

	return (!selection->cgroup || text_starts_with(path, selection->cgroup)) &&
	       (!selection->unit || is_in_unit(selection, path));
}

bool selection_wants(const struct selection *selection, const struct profile *profile, u32 id)
{
	const struct profile_thread *thread = profile_thread(profile, id);
	char name[TASK_NAME_SIZE] = "";

	strncpy(name, profile_string(profile, thread->process), sizeof(name) - 1);
	return (!selection->viewer || thread->owner == selection->viewer) &&
	       is_among(&selection->pids, thread->pid) && is_among(&selection->tids, thread->tid) &&
	       (!selection->name || (id && name_pattern_matches(selection->name, name))) &&
	       wants_cgroup(selection, profile_string(profile, thread->cgroup));
}
