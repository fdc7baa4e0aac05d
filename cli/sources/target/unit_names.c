#include "cli/sources/target/unit_names.h"

#include <string.h>

#include "cli/sources/target/pods.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

char *container_name_of(const char *cgroup)
{
	struct container container;

	if (!container_of_cgroup(cgroup, "", &container))
		return NULL;
	return pod_container_name(cgroup, &container)
		       ?: xasprintf("%s-%.*s", container.engine, CONTAINER_SHORT_ID_LENGTH,
				    container.id);
}

char *systemd_unit_of(const char *cgroup)
{
	AUTO_FREE char *path = xstrdup(cgroup);
	const char *unit = NULL;

	/* systemd puts an underscore before a name that a file of the kernel's might have. */
	for (char *rest = path, *part; (part = strsep(&rest, "/"));)
		if (text_ends_with(part, ".service") || text_ends_with(part, ".scope"))
			unit = part + (part[0] == '_');
	return unit ? xstrdup(unit) : NULL;
}

char *unit_name_of(const char *cgroup)
{
	return container_name_of(cgroup) ?: systemd_unit_of(cgroup);
}
