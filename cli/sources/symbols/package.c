#include "cli/sources/symbols/package.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

/* "dpkg-query --search" reads the same lists, but indexes them all first. */
#define FILE_LISTS "/var/lib/dpkg/info/*.list"

/* With a merged /usr, a package may list /lib/x for what runs as /usr/lib/x. */
static const char *without_usr(const char *path)
{
	return text_starts_with(path, "/usr/") ? path + strlen("/usr") : path;
}

static bool lists(const char *list, const char *wanted_line)
{
	CLEANUP(fclosep) FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		if (strcmp(without_usr(line), wanted_line) == 0)
			return true;
	return false;
}

char *package_of_file(const char *path)
{
	AUTO_FREE char *line = xasprintf("%s\n", without_usr(path));
	CLEANUP(globfree) glob_t found = {};

	if (access(path, F_OK) < 0 || glob(FILE_LISTS, GLOB_NOSORT, NULL, &found) != 0)
		return NULL;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = text_basename(found.gl_pathv[i]);

		if (lists(found.gl_pathv[i], line))
			return allocated(strndup(
				name, MIN(strcspn(name, ":"), strlen(name) - strlen(".list"))));
	}
	return NULL;
}
