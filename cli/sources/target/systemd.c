#include "cli/sources/target/systemd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "cli/sources/program.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/protocol/unit.h"

#define MAX_ALIASES 8

/* The search path of systemd.unit(5). Unlike systemctl, the files need neither root nor D-Bus. */
static const char *const folders[] = {
	"/etc/systemd/system.control", "/run/systemd/system.control",
	"/run/systemd/transient",      "/run/systemd/generator.early",
	"/etc/systemd/system",	       "/etc/systemd/system.attached",
	"/run/systemd/system",	       "/run/systemd/system.attached",
	"/run/systemd/generator",      "/usr/local/lib/systemd/system",
	"/usr/lib/systemd/system",     "/lib/systemd/system",
	"/run/systemd/generator.late",
};

/* The name that a unit's file links to, or else its own, to be freed; NULL if it has no file. */
static char *follow_file(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folders[i], name);
		char target[PATH_MAX] = "";

		if (readlink(path, target, sizeof(target) - 1) > 0)
			return xstrdup(text_basename(target));
		if (errno == EINVAL)
			return xstrdup(name);
	}
	return NULL;
}

/* The name behind the links. One that leads out of the search path, as a mask does, is no alias. */
static char *follow_aliases(const char *name)
{
	char *own = NULL;
	AUTO_FREE char *next = xstrdup(name);

	for (int i = 0; i < MAX_ALIASES; i++) {
		char *target = follow_file(next);

		if (!target)
			break;
		free(own);
		own = next;
		next = target;
	}
	return own;
}

char *systemd_own_name(const char *name)
{
	const char *at = strchr(name, '@'), *suffix = strrchr(name, '.');
	AUTO_FREE char *own = strchr(name, '/') ? NULL : follow_aliases(name);

	if (!at || at > suffix)
		return TAKE_PTR(own);

	AUTO_FREE char *template = xasprintf("%.*s%s", (int)(at + 1 - name), name, suffix);

	own = own ?: follow_aliases(template);

	const char *own_suffix = own ? unit_template_suffix(own) : NULL;

	if (!own_suffix)
		return TAKE_PTR(own);
	return xasprintf("%.*s%s", (int)(own_suffix - own), own, at + 1);
}

/* Only systemd itself can say, so this is asked last. */
bool systemd_is_starting(const char *name)
{
	const char *suffix = unit_template_suffix(name);
	AUTO_FREE char *pattern =
		suffix ? xasprintf("%.*s*%s", (int)(suffix - name), name, suffix) : xstrdup(name);
	char *const arguments[] = { "systemctl", "is-active", "--", pattern, NULL };
	struct program systemctl;
	bool is_starting = false;

	if (access("/run/systemd/system", F_OK) < 0 ||
	    program_start(&systemctl, arguments, environ, -1, true) < 0)
		return false;
	for (char line[64]; fgets(line, sizeof(line), systemctl.output);)
		is_starting |= strcmp(line, "activating\n") == 0;
	program_finish(&systemctl);
	return is_starting;
}
