#include "cli/print/words.h"

#include <errno.h>
#include <string.h>

const char *kind_name(u32 kind)
{
	return function_kinds[kind].name;
}

const char *kind_suffix(u32 kind)
{
	return function_kinds[kind].suffix;
}

const char *state_name(u32 state)
{
	return attribute_table[ATTR_STATE].names[state];
}

const char *reason_name(u32 reason)
{
	return attribute_table[ATTR_REASON].names[reason];
}

int state_parse(const char *name)
{
	return attribute_parse_enum(ATTR_STATE, name);
}

int reason_parse(const char *name)
{
	return attribute_parse_enum(ATTR_REASON, name);
}

const char *const grouping_names[] = {
	[GROUP_PROCESS] = "process",
	[GROUP_THREAD] = "thread",
	[GROUP_NAME] = "name",
	[GROUP_POOL] = "pool",
	[GROUP_UNIT] = "unit",
	[GROUP_CPU] = "cpu",
	NULL,
};

const char *grouping_name(enum grouping grouping)
{
	return grouping_names[grouping];
}

int grouping_parse(const char *name, enum grouping *grouping)
{
	for (size_t i = 0; grouping_names[i]; i++) {
		if (strcmp(name, grouping_names[i]) == 0) {
			*grouping = i;
			return 0;
		}
	}
	return -EINVAL;
}
