#include <string.h>

#include "daemon/runtimes/python/python.h"
#include "lib/base/text.h"

/* Python builds its conditions, events, queues and joins on locks, which these functions take. */
static const struct {
	const char *file, *function;
} waits[] = {
	{ "threading.py", "wait" },
	{ "threading.py", "join" },
	{ "threading.py", "_wait_for_tstate_lock" },
	{ "threading.py", "_shutdown" },
	{ "thread.py", "_worker" },
	{ "pool.py", "worker" },
	{ "pool.py", "_handle_tasks" },
};

static bool waits_for_condition(const struct profile *profile,
				const struct profile_function *function)
{
	const char *file = text_basename(profile_string(profile, function->file));
	const char *name = profile_string(profile, function->name), *dot = strrchr(name, '.');

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		if (strcmp(file, waits[i].file) == 0 &&
		    strcmp(dot ? dot + 1 : name, waits[i].function) == 0)
			return true;
	return false;
}

enum wait_reason python_futex_use(const struct profile *profile, u32 stack, enum wait_reason use)
{
	for (;; stack = profile_stack(profile, stack)->parent) {
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, stack));
		const char *name = profile_string(profile, function->name);

		if (function->kind == FUNCTION_PYTHON)
			return waits_for_condition(profile, function) ? WAIT_CONDITION : use;
		if (text_starts_with(name, "_queue_SimpleQueue_get") ||
		    text_starts_with(name, "_queue.cpython-"))
			return WAIT_CONDITION;
	}
}
