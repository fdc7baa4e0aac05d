#include "cli/record/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

/* A cgroup's id is the inode number of its folder. */
static u64 id_of(const char *path)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC ||
	    stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
		return 0;
	return status.st_ino;
}

static const char *const mount_points[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

const char *cgroup_within_hierarchy(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
		if (text_starts_with(path, mount_points[i]) &&
		    strchr("/", path[strlen(mount_points[i])]))
			return path + strlen(mount_points[i]);
	return path;
}

static const char *hierarchy_root(void)
{
	for (size_t i = ARRAY_SIZE(mount_points); i--;)
		if (id_of(mount_points[i]))
			return mount_points[i];
	log_info("no cgroup2 file system is mounted under /sys/fs/cgroup; use --pid or --name");
	return NULL;
}

u64 cgroup_at_path(const char *path)
{
	u64 id = id_of(path);
	const char *root = id ? NULL : hierarchy_root();

	if (!root)
		return id;

	AUTO_FREE char *within = xasprintf("%s/%s", root, path);

	id = id_of(within);
	if (!id)
		log_info(
			"there is no cgroup \"%s\" under %s; the line \"0::\" of /proc/PID/cgroup names a process's",
			path, root);
	return id;
}

char *full_unit_name(const char *unit)
{
	static const char *const suffixes[] = { ".service", ".scope", ".slice", ".socket",
						".mount" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (text_ends_with(unit, suffixes[i]))
			return xstrdup(unit);
	return xasprintf("%s.service", unit);
}

/* The system's units lie in slices. Deeper down, users and containers have units of their own. */
static int rank_of(const FTSENT *entry)
{
	int rank = 0;

	for (entry = entry->fts_parent; entry->fts_level > FTS_ROOTLEVEL; entry = entry->fts_parent)
		rank += !text_ends_with(entry->fts_name, ".slice");
	return rank;
}

u64 cgroup_of_unit(const char *unit)
{
	char *roots[] = { (char *)hierarchy_root(), NULL };
	AUTO_FREE char *name = full_unit_name(unit), *best = NULL;
	int best_rank = 0, ties = 0;

	if (!roots[0])
		return 0;

	FTS *tree = allocated(fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));

	for (const FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || strcmp(entry->fts_name, name) != 0)
			continue;
		if (!best || rank_of(entry) < best_rank) {
			free(best);
			best = xstrdup(entry->fts_path);
			best_rank = rank_of(entry);
			ties = 0;
		} else {
			ties += rank_of(entry) == best_rank;
		}
	}
	fts_close(tree);
	if (!best)
		log_info(
			"the unit %s is not running; \"systemctl list-units\" shows those that are, by their own names",
			name);
	else if (ties)
		log_info("%d cgroups are named %s, such as %s; choose one with --cgroup", ties + 1,
			 name, best);
	return best && !ties ? cgroup_at_path(best) : 0;
}
