#include "lib/profile/attributes.h"

#include <errno.h>
#include <string.h>

const char *const state_names[THREAD_STATES + 1] = {
	[STATE_RUNNING] = "running",
	[STATE_RUNNABLE] = "runnable",
	[STATE_BLOCKED] = "blocked",
	[STATE_UNKNOWN] = "unknown",
};

const char *const reason_names[WAIT_REASONS + 1] = {
	[WAIT_OTHER] = "other",		[WAIT_LOCK] = "lock",
	[WAIT_SLEEP] = "sleep",		[WAIT_POLL] = "poll",
	[WAIT_DISK] = "disk",		[WAIT_PIPE] = "pipe",
	[WAIT_SOCKET] = "socket",	[WAIT_CHILD] = "child",
	[WAIT_STOPPED] = "stopped",	[WAIT_GIL] = "gil",
	[WAIT_CONDITION] = "condition", [WAIT_EVENT] = "event",
	[WAIT_DEVICE] = "device",	[WAIT_UNKNOWN] = "unknown",
	[WAIT_THROTTLED] = "throttled", [WAIT_SAFEPOINT] = "safepoint",
};

static const char *const direction_names[DIRECTIONS + 1] = {
	[DIRECTION_NONE] = "none",   [DIRECTION_ACCEPT] = "accept", [DIRECTION_REQUEST] = "request",
	[DIRECTION_REPLY] = "reply", [DIRECTION_SEND] = "send",
};

static const char *const memory_names[MEMORY_KINDS + 1] = {
	[MEMORY_KIND_NONE] = "none",	   [MEMORY_KIND_ANONYMOUS] = "anonymous",
	[MEMORY_KIND_FILE] = "file",	   [MEMORY_KIND_SHARED] = "shared",
	[MEMORY_KIND_HUGETLB] = "hugetlb",
};

static const char *const flag_names[] = { "no", "yes", NULL };

#define NAMES(list, unknown)                                                                       \
	.names = (list), .name_count = ARRAY_SIZE(list) - 1, .fallback = (unknown)

const struct attribute_info attribute_table[ATTRIBUTES] = {
	[ATTR_STATE] = { 1, "state", ATTRIBUTE_ENUM, ACCESS_ALWAYS,
			 NAMES(state_names, STATE_UNKNOWN) },
	[ATTR_REASON] = { 2, "reason", ATTRIBUTE_ENUM, ACCESS_ALWAYS,
			  NAMES(reason_names, WAIT_OTHER) },
	[ATTR_WAKER] = { 3, "waker", ATTRIBUTE_THREAD, ACCESS_ALWAYS },
	[ATTR_CPU] = { 4, "cpu", ATTRIBUTE_NUMBER, ACCESS_ALWAYS, .is_detail = true },
	[ATTR_WAKER_STACK] = { 5, "waker_stack", ATTRIBUTE_STACK, ACCESS_IF_OWN_THREAD,
			       .of_thread = ATTR_WAKER, .is_detail = true },
	/* The daemon gives an ordinary user no symbol of a file that the user cannot read. */
	[ATTR_LOCK] = { 6, "lock", ATTRIBUTE_STRING, ACCESS_ALWAYS, .is_detail = true },
	[ATTR_HOLDER] = { 7, "holder", ATTRIBUTE_THREAD, ACCESS_ALWAYS, .is_detail = true },
	[ATTR_DIRECTION] = { 8, "direction", ATTRIBUTE_ENUM, ACCESS_ALWAYS, .is_detail = true,
			     NAMES(direction_names, DIRECTION_NONE) },
	[ATTR_LENGTH] = { 9, "length_us", ATTRIBUTE_NUMBER, ACCESS_ALWAYS, .is_detail = true },
	[ATTR_STUCK] = { 10, "stuck", ATTRIBUTE_ENUM, ACCESS_ALWAYS, .is_detail = true,
			 NAMES(flag_names, 0) },
	[ATTR_MEMORY] = { 11, "memory", ATTRIBUTE_ENUM, ACCESS_ALWAYS,
			  NAMES(memory_names, MEMORY_KIND_NONE) },
};

int attribute_by_name(const char *name)
{
	for (int i = 0; i < ATTRIBUTES; i++)
		if (strcmp(attribute_table[i].name, name) == 0)
			return i;
	return -ENOENT;
}

int attribute_by_column(u64 column)
{
	for (int i = 0; i < ATTRIBUTES; i++)
		if (attribute_table[i].column == column)
			return i;
	return -ENOENT;
}

int attribute_parse_enum(enum attribute attribute, const char *name)
{
	const struct attribute_info *info = &attribute_table[attribute];

	for (u32 value = 0; value < info->name_count; value++)
		if (strcmp(info->names[value], name) == 0)
			return (int)value;
	return -EINVAL;
}

u32 attributes_of_type(enum attribute_type type)
{
	u32 bits = 0;

	for (int i = 0; i < ATTRIBUTES; i++)
		if (attribute_table[i].type == type)
			bits |= ATTRIBUTE_BIT(i);
	return bits;
}
