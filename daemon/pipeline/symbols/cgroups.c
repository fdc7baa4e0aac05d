#include "daemon/pipeline/symbols/cgroups.h"

#include <string.h>

#include "lib/base/pool.h"
#include "lib/protocol/container.h"

#define MAX_GENERATION 8192
#define MAX_DEPTH 64

struct cgroup {
	u64 id, parent;
	char name[CGROUP_NAME_SIZE];
};

/* When the newer generation is full, BPF is made to announce again what is still in use. */
struct cgroups {
	u64 *cgroup_map;
	struct pool newer, older;
};

struct cgroups *cgroups_new(u64 *cgroup_map)
{
	struct cgroups *cgroups = xcalloc(1, sizeof(*cgroups));

	/* A worker before this one may have had some. */
	cgroups->cgroup_map = memset(cgroup_map, 0, CGROUP_SLOTS * sizeof(u64));
	cgroups->newer = cgroups->older = POOL_KEYED(struct cgroup, parent);
	return cgroups;
}

void cgroups_free(struct cgroups *cgroups)
{
	if (!cgroups)
		return;
	pool_release(&cgroups->newer);
	pool_release(&cgroups->older);
	free(cgroups);
}

void cgroups_add(struct cgroups *cgroups, const struct cgroup_event *event)
{
	if (cgroups->newer.count == MAX_GENERATION) {
		pool_release(&cgroups->older);
		cgroups->older = cgroups->newer;
		cgroups->newer = POOL_KEYED(struct cgroup, parent);
		memset(cgroups->cgroup_map, 0, CGROUP_SLOTS * sizeof(u64));
	}

	struct cgroup *cgroup = pool_get(&cgroups->newer, &event->id);

	cgroup->parent = event->parent;
	memcpy(cgroup->name, event->name, sizeof(cgroup->name) - 1);
}

static const struct cgroup *find_in(const struct pool *generation, u64 id)
{
	u32 at = pool_find(generation, &id);

	return at == POOL_NONE ? NULL : pool_at(generation, at);
}

static const struct cgroup *find(const struct cgroups *cgroups, u64 id)
{
	return find_in(&cgroups->newer, id) ?: find_in(&cgroups->older, id);
}

bool cgroups_has(const struct cgroups *cgroups, u64 id)
{
	return find(cgroups, id);
}

/* Of version 1, only containers count: --cgroup and --unit-name go by version 2. */
static bool stands_for_root(const char *path, u64 id)
{
	struct container container;

	return !path[0] || (id & CGROUP_V1_BIT && !container_of_cgroup(path, "", &container));
}

char *cgroups_path(const struct cgroups *cgroups, u64 id)
{
	AUTO_FREE char *path = xstrdup("");

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		const struct cgroup *cgroup = find(cgroups, id);

		if (!cgroup)
			break;
		if (!cgroup->parent)
			return xstrdup(stands_for_root(path, id) ? "/" : path);

		AUTO_FREE char *below = path;

		path = xasprintf("/%s%s", cgroup->name, below);
		id = cgroup->parent;
	}
	return xstrdup("");
}
