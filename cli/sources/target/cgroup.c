#include "cli/sources/target/cgroup.h"

#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define ROOT_ID 1
#define ONLY_VERSION_1                                                                             \
	"this host has only cgroup version 1, and thprof tells cgroups and units apart by version 2; use --pid or --name, or boot with systemd.unified_cgroup_hierarchy=1"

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

const char *cgroup_root(void)
{
	for (size_t i = ARRAY_SIZE(mount_points); i--;)
		if (id_of(mount_points[i]))
			return mount_points[i];
	return NULL;
}

bool cgroup_root_is_the_kernels(void)
{
	const char *root = cgroup_root();

	return root && id_of(root) == ROOT_ID;
}

static bool has_only_version_1(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool has_1 = false, has_2 = false;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		has_1 |= strcmp(mount->mnt_type, "cgroup") == 0;
		has_2 |= strcmp(mount->mnt_type, "cgroup2") == 0;
	}
	if (mounts)
		endmntent(mounts);
	return has_1 && !has_2;
}

int cgroup_require_version_2(void)
{
	if (cgroup_root())
		return 0;
	if (has_only_version_1())
		return log_error(-ENOTSUP, ONLY_VERSION_1);
	return log_error(
		-ENOENT,
		"no cgroup2 file system is mounted under /sys/fs/cgroup; use --pid or --name");
}

void cgroup_warn_of_version_1(void)
{
	if (has_only_version_1())
		log_warning(ONLY_VERSION_1);
}

u64 cgroup_at_path(const char *path)
{
	u64 id = id_of(path);

	if (id || cgroup_require_version_2() < 0)
		return id;

	const char *root = cgroup_root() ?: "";
	AUTO_FREE char *within = xasprintf("%s/%s", root, path);

	id = id_of(within);
	if (!id)
		log_info(
			"there is no cgroup \"%s\" under %s; the line \"0::\" of /proc/PID/cgroup names a process's",
			path, root);
	return id;
}
