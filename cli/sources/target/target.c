#include "cli/sources/target/target.h"

#include <string.h>

#include "cli/sources/target/cgroup.h"
#include "cli/sources/target/unit.h"
#include "lib/base/parse.h"

#define MAX_DESCRIPTION 200
#define TARGET_CHOICES "--pid, --tid, --name, --cgroup, --unit-name, --all or -- COMMAND"

static const struct {
	const char *word, *kind;
} kinds[] = {
	{ "pid", "processes" }, { "tid", "threads" }, { "name", "name" },
	{ "cgroup", "cgroup" }, { "unit", "unit" },   { "all", "all" },
};

static bool takes_ids(int option)
{
	return option == TARGET_OPTION_PID || option == TARGET_OPTION_TID;
}

/* Commas or blanks, as pgrep and pidof print them. */
static int add_ids(struct target_options *target, const char *list, const char *command)
{
	const char *word = kinds[target->option - TARGET_OPTION_PID].word;
	AUTO_FREE char *copy = xstrdup(list);
	size_t count_before = target->ids.count;
	char *rest = copy;

	for (const char *item; (item = strsep(&rest, ", \t\r\n"));) {
		u64 id;

		if (!item[0])
			continue;
		if (parse_number(item, 1, INT32_MAX, &id) < 0)
			return usage_error(command, "--%s takes positive numbers, not \"%s\"", word,
					   item);
		VECTOR_PUSH(&target->ids, id);
	}
	if (target->ids.count == count_before)
		return usage_error(command, "--%s is empty", word);
	if (target->ids.count > MAX_TARGET_IDS)
		return usage_error(command, "--%s takes at most %d ids", word, MAX_TARGET_IDS);
	return -1;
}

int target_apply_option(struct target_options *target, int option, const char *command)
{
	if (target->option && (target->option != option || !takes_ids(option)))
		return usage_error(command, "give only one target");
	target->option = option;
	if (takes_ids(option))
		return add_ids(target, optarg, command);
	target->text = optarg;
	if (optarg && (!optarg[0] || strlen(optarg) >= PATH_MAX))
		return usage_error(command, "the target's %s is %s",
				   kinds[option - TARGET_OPTION_PID].word,
				   optarg[0] ? "too long" : "empty");
	return -1;
}

int target_take_command(struct target_options *target, int argc, char **argv)
{
	if (optind < argc && target->option)
		return usage_error(argv[0], "unexpected \"%s\" after the target", argv[optind]);
	if (optind < argc)
		target->command = argv + optind;
	else if (!target->option)
		return usage_error(argv[0], "say what to sample: " TARGET_CHOICES);
	return -1;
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
	} else if (target->option == TARGET_OPTION_NAME) {
		json_object_set_new(object, "glob", message_text(target->text));
	} else if (target->option == TARGET_OPTION_UNIT) {
		CLEANUP(unit_release) struct unit unit = {};

		if (unit_resolve_running(target->text, &unit) < 0)
			return NULL;
		json_object_set_new(object, "unit", message_text(unit.name));
		json_object_set_new(object, "system_only", json_boolean(unit.system_only));
	} else if (target->option == TARGET_OPTION_CGROUP) {
		u64 id = cgroup_at_path(target->text);

		if (!id)
			return NULL;
		json_object_set_new(object, "id", json_integer((json_int_t)id));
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
		return xasprintf("%s %u and %zu more", word, target->ids.items[0],
				 target->ids.count - 1);
	if (target->ids.count)
		return xasprintf("%s %u", word, target->ids.items[0]);
	return target->text ? xasprintf("%s %.*s", word, MAX_DESCRIPTION, target->text)
			    : xstrdup(word);
}
