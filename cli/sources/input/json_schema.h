/* What the writer and the reader of thprof's JSON share (docs/json.md). */
#pragma once

#include "lib/profile/profile.h"

#define PROFILE_JSON_FORMAT "thprof"
#define PROFILE_JSON_VERSION 1
/* Of a profile whose values are not times, which the first release would take for such. */
#define PROFILE_JSON_VERSION_TYPED 2

/* The booleans of a row of "modules". */
static const struct {
	const char *name;
	enum module_flag flag;
} json_module_flags[] = {
	{ "unreadable", MODULE_UNREADABLE },
	{ "stripped", MODULE_STRIPPED },
	{ "no_unwind", MODULE_NO_UNWIND },
	{ "interpreter", MODULE_INTERPRETER },
	{ "unknown_python", MODULE_UNKNOWN_PYTHON },
	{ "no_perf_map", MODULE_NO_PERF_MAP },
	{ "private", MODULE_PRIVATE },
	{ "unreadable_debug_file", MODULE_UNREADABLE_DEBUG_FILE },
	{ "over_user_memory", MODULE_OVER_USER_MEMORY },
	{ "over_memory", MODULE_OVER_MEMORY },
	{ "jvm", MODULE_JVM },
	{ "own_threads", MODULE_OWN_THREADS },
	{ "unknown_jvm", MODULE_UNKNOWN_JVM },
};
