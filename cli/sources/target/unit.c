#include "cli/sources/target/unit.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <string.h>

#include "cli/sources/target/cgroup.h"
#include "cli/sources/target/systemd.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/protocol/unit.h"

static bool has_suffix(const char *name, const char *const *suffixes)
{
	while (*suffixes && !text_ends_with(name, *suffixes))
		suffixes++;
	return *suffixes;
}

/* As systemctl does, this escapes what a name cannot hold, and takes it for a service's. */
static char *full_name(const char *given)
{
	static const char *const with_cgroup[] = { ".service", ".scope", ".slice", ".socket",
						   ".mount",   ".swap",	 NULL };
	char *name = xcalloc(strlen(given) + sizeof(".service"), strlen("\\xff")), *out = name;

	for (const char *at = given; *at; at++)
		if ((isascii(*at) && isalnum(*at)) || strchr(":-_.\\@/", *at))
			*out++ = *at;
		else if (*at != '*' || at == given || at[-1] != '@' || !strchr(".", at[1]))
			out += sprintf(out, "\\x%02x", (u8)*at);
	if (!has_suffix(name, with_cgroup))
		memcpy(out, ".service", sizeof(".service"));
	return name;
}

/* In the order of preference. */
enum presence {
	UNIT_UNKNOWN,
	UNIT_INSTALLED,
	UNIT_RUNS_NESTED, /* under a user's or a container's systemd */
	UNIT_RUNS,
};

static enum presence find_cgroup(const char *unit)
{
	char *roots[] = { (char *)cgroup_root(), NULL };
	enum presence found = UNIT_UNKNOWN;

	if (!roots[0])
		return found;

	FTS *tree = allocated(fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));

	for (const FTSENT *entry; found != UNIT_RUNS && (entry = fts_read(tree));) {
		const char *path = entry->fts_path + strlen(roots[0]);

		if (entry->fts_info == FTS_D && unit_holds_cgroup(unit, false, path))
			found = unit_holds_cgroup(unit, true, path) ? UNIT_RUNS : UNIT_RUNS_NESTED;
	}
	fts_close(tree);
	return found;
}

/* Replaces an alias in *name by the unit's own name, unless something runs under the alias. */
static enum presence find_unit(char **name)
{
	enum presence presence = find_cgroup(*name);
	AUTO_FREE char *own = presence == UNIT_RUNS ? NULL : systemd_own_name(*name);

	if (!own)
		return presence;

	enum presence of_own = MAX(find_cgroup(own), UNIT_INSTALLED);

	if (of_own <= presence)
		return presence;
	free(*name);
	*name = TAKE_PTR(own);
	return of_own;
}

/* Where there is no "getty.service", "getty" means the instances of "getty@.service". */
static enum presence find_template(char **name)
{
	const char *suffix = strrchr(*name, '.');
	AUTO_FREE char *template = xasprintf("%.*s@%s", (int)(suffix - *name), *name, suffix);
	enum presence presence = strchr(*name, '@') ? UNIT_UNKNOWN : find_unit(&template);

	if (presence != UNIT_UNKNOWN) {
		free(*name);
		*name = TAKE_PTR(template);
	}
	return presence;
}

int unit_resolve(const char *given, struct unit *unit)
{
	static const char *const without_cgroup[] = { ".timer",	 ".path",      ".target",
						      ".device", ".automount", NULL };

	*unit = (struct unit){ .name = full_name(given) };
	if (strlen(unit->name) > MAX_UNIT_LENGTH)
		return log_error(-EINVAL, "a unit's name has at most %d bytes, unlike \"%.80s...\"",
				 MAX_UNIT_LENGTH, given);

	enum presence presence = find_unit(&unit->name) ?: find_template(&unit->name);

	if (presence == UNIT_UNKNOWN && has_suffix(given, without_cgroup))
		return log_error(
			-EINVAL,
			"a unit such as %s has no processes of its own; name the service that it starts",
			given);
	unit->is_running = presence >= UNIT_RUNS_NESTED;
	/* To thprofd, a container's units are all nested. */
	unit->system_only = (presence == UNIT_RUNS || presence == UNIT_INSTALLED) &&
			    cgroup_root_is_the_kernels();
	return 0;
}

int unit_resolve_running(const char *given, struct unit *unit)
{
	*unit = (struct unit){};

	int r = cgroup_require_version_2() ?: unit_resolve(given, unit);

	if (r < 0 || unit->is_running || systemd_is_starting(unit->name))
		return r;
	return log_error(
		-ENOENT,
		"the unit %s is not running; \"systemctl list-units\" shows those that are, and --since looks at the past",
		unit->name);
}

void unit_release(struct unit *unit)
{
	free(TAKE_PTR(unit->name));
}
