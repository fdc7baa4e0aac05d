#include "cli/sources/target/target.h"

#include <errno.h>
#include <string.h>

#include "cli/sources/target/cgroup.h"
#include "cli/sources/target/unit.h"
#include "lib/base/parse.h"

#define MAX_DESCRIPTION 200
#define TARGET_CHOICES                                                                             \
	"--pid, --tid, --name, --cgroup, --unit-name, --container, --all or -- COMMAND"

static const struct {
	const char *word, *kind;
} kinds[] = {
	{ "pid", "processes" },	   { "tid", "threads" }, { "name", "name" },
	{ "cgroup", "cgroup" },	   { "unit", "unit" },	 { "all", "all" },
	{ "container", "cgroup" },
};

static bool takes_ids(int option)
{
	return option == TARGET_OPTION_PID || option == TARGET_OPTION_TID;
}

/* Commas or blanks, as pgrep and pidof print them. */
static int take_ids(const struct option_spec *option, void *field, const char *list,
		    struct error *error)
{
	struct target_options *target = field;
	AUTO_FREE char *copy = xstrdup(list);
	size_t count_before = target->ids.count;
	char *rest = copy;

	target->option = option->constant;
	for (const char *item; (item = strsep(&rest, ", \t\r\n"));) {
		u64 id;

		if (!item[0])
			continue;
		if (parse_number(item, 1, INT32_MAX, &id) < 0)
			return error_set(error, -EINVAL, "takes positive numbers, not \"%s\"",
					 item);
		VECTOR_PUSH(&target->ids, id);
	}
	if (target->ids.count == count_before)
		return error_set(error, -EINVAL, "is empty");
	if (target->ids.count > MAX_TARGET_IDS)
		return error_set(error, -E2BIG, "takes at most %d ids", MAX_TARGET_IDS);
	return 0;
}

static int take_text(const struct option_spec *option, void *field, const char *value,
		     struct error *error)
{
	struct target_options *target = field;

	target->option = option->constant;
	target->text = value;
	return value && strlen(value) >= PATH_MAX ? error_set(error, -E2BIG, "is too long") : 0;
}

static int take_container(const struct option_spec *option, void *field, const char *value,
			  struct error *error)
{
	struct target_options *target = field;

	target->option = TARGET_OPTION_CONTAINER;
	return option_container(option, &target->container, value, error);
}

#define BY_IDS(kind)                                                                               \
	PARSED_BY(take_ids), .constant = (kind), .one_of = "target", .flags = OPTION_REPEATS
#define BY_TEXT(kind)                                                                              \
	PARSED_BY(take_text), .constant = (kind), .one_of = "target",                              \
			      .flags = OPTION_ONCE | OPTION_NOT_EMPTY

const struct option_spec target_option_table[] = {
	{ "pid", "P[,P]", "these processes, with all their threads", BY_IDS(TARGET_OPTION_PID),
	  .complete = COMPLETE_PID },
	{ "children", NULL, "with --pid: also their descendants, present and future",
	  INTO(struct target_options, children, option_flag) },
	{ "tid", "T[,T]", "these threads", BY_IDS(TARGET_OPTION_TID), .complete = COMPLETE_TID },
	{ "name", "GLOB", "processes of this name, including those that start later",
	  BY_TEXT(TARGET_OPTION_NAME), .complete = COMPLETE_PROCESS_NAME },
	{ "cgroup", "PATH", "a cgroup (version 2) and those below it",
	  BY_TEXT(TARGET_OPTION_CGROUP), .complete = COMPLETE_DIRECTORY },
	{ "unit-name", "UNIT",
	  "a systemd unit, also after it restarts; a recording with no time limit ends once the unit has had no process for 10 s",
	  BY_TEXT(TARGET_OPTION_UNIT), .complete = COMPLETE_UNIT },
	{ "container", "ID", "the container whose id begins so", PARSED_BY(take_container),
	  .one_of = "target", .flags = OPTION_ONCE | OPTION_NOT_EMPTY },
	{ "all", NULL, "everything that the daemon can see", BY_TEXT(TARGET_OPTION_ALL) },
	{},
};

int target_take_command(struct target_options *target, int argc, char **argv)
{
	if (target->children && target->option != TARGET_OPTION_PID)
		return usage_error(argv[0], "--children goes with --pid%s",
				   optind < argc ? "; a command's descendants are always followed"
						 : "");
	if (optind < argc && target->option)
		return usage_error(argv[0], "unexpected \"%s\" after the target", argv[optind]);
	if (optind < argc)
		target->command = argv + optind;
	else if (!target->option)
		return usage_error(argv[0], "say what to sample: " TARGET_CHOICES);
	return OPTIONS_OK;
}

int target_check_recorded(const struct target_options *target, const char *command)
{
	if (!target->children)
		return OPTIONS_OK;
	return usage_error(
		command,
		"--children needs live processes, since their parents are not recorded; select by their name, unit or container");
}

void target_options_release(struct target_options *target)
{
	free(TAKE_PTR(target->ids.items));
}

json_t *target_to_json(const struct target_options *target)
{
	if (target->command)
		return json_pack("{s:s}", "kind", "descendants");

	AUTO_JSON json_t *object =
		json_pack("{s:s}", "kind", kinds[target->option - TARGET_OPTION_PID].kind);

	if (takes_ids(target->option)) {
		json_t *ids = json_array();

		for (size_t i = 0; i < target->ids.count; i++)
			json_array_append_new(ids, json_integer(target->ids.items[i]));
		json_object_set_new(object, "ids", ids);
		if (target->children)
			json_object_set_new(object, "children", json_true());
	} else if (target->option == TARGET_OPTION_NAME) {
		json_object_set_new(object, "glob", message_text(target->text));
	} else if (target->option == TARGET_OPTION_UNIT) {
		CLEANUP(unit_release) struct unit unit = {};

		if (unit_resolve_running(target->text, &unit) < 0)
			return NULL;
		json_object_set_new(object, "unit", message_text(unit.name));
		json_object_set_new(object, "system_only", json_boolean(unit.system_only));
	} else if (target->option != TARGET_OPTION_ALL) {
		bool is_version_1 = false;
		u64 id = target->option == TARGET_OPTION_CGROUP
				 ? cgroup_at_path(target->text)
				 : container_find_cgroup(&target->container, &is_version_1);

		if (!id)
			return NULL;
		json_object_set_new(object, "id", json_integer((json_int_t)id));
		if (is_version_1)
			json_object_set_new(object, "version_1", json_true());
	}
	return TAKE_PTR(object);
}

/* A command's arguments may hold secrets, and a recording gets passed around. */
char *target_describe(const struct target_options *target)
{
	if (target->command)
		return xasprintf("command %.*s", MAX_DESCRIPTION, target->command[0]);

	const char *word = kinds[target->option - TARGET_OPTION_PID].word;

	if (target->ids.count > 1)
		return xasprintf("%s %u and %zu more%s", word, target->ids.items[0],
				 target->ids.count - 1,
				 target->children ? ", with their children" : "");
	if (target->ids.count)
		return xasprintf("%s %u%s", word, target->ids.items[0],
				 target->children ? " and its children" : "");
	if (target->option == TARGET_OPTION_CONTAINER)
		return xasprintf("%s %s", word, target->container.text);
	return target->text ? xasprintf("%s %.*s", word, MAX_DESCRIPTION, target->text)
			    : xstrdup(word);
}

int target_check_granted(const json_t *request, const json_t *reply)
{
	const json_t *target = json_object_get(request, "target");
	const struct {
		const json_t *object;
		const char *member, *feature;
	} additions[] = {
		{ target, "children", "--children" },
		{ target, "version_1", "a container with only cgroup version 1" },
		{ request, "titles", "--titles" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (json_is_true(json_object_get(additions[i].object, additions[i].member)) &&
		    !json_object_get(json_object_get(reply, "granted"), additions[i].member))
			return log_error(-ENOTSUP,
					 "this thprofd is too old for %s; upgrade and restart it",
					 additions[i].feature);
	return 0;
}
