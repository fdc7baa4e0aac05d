#include "lib/protocol/unit.h"

#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* That of ".service". */
#define MAX_SUFFIX_LENGTH 8

const char *unit_template_suffix(const char *unit)
{
	const char *dot = strrchr(unit, '.');

	return dot && dot > unit && dot[-1] == '@' && strlen(dot) <= MAX_SUFFIX_LENGTH ? dot : NULL;
}

static bool is_named(const char *unit, const char *name)
{
	const char *suffix = unit_template_suffix(unit);

	return suffix ? strncmp(name, unit, suffix - unit) == 0 && text_ends_with(name, suffix)
		      : strcmp(name, unit) == 0;
}

bool unit_holds_cgroup(const char *unit, bool system_only, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;

	for (const char *name; (name = strsep(&rest, "/"));) {
		/* systemd puts an underscore before a name that a file of the kernel's might have.
		 */
		if (is_named(unit, name) || (name[0] == '_' && is_named(unit, name + 1)))
			return true;
		if (system_only && name[0] && !text_ends_with(name, ".slice"))
			break;
	}
	return false;
}
