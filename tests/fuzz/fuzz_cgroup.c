/* The path of a cgroup, whose names any user with a delegated subtree may choose. */
#include <string.h>

#include "cli/sources/target/unit_names.h"
#include "lib/base/alloc.h"
#include "lib/protocol/container.h"
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *path = allocated(strndup((const char *)data, size));
	struct container container;

	free(unit_name_of(path));
	if (container_of_cgroup(path, "", &container) &&
	    (!memmem(path, container.path_length, container.id, strlen(container.id)) ||
	     !strchr("/", path[container.path_length])))
		abort();
	return 0;
}
