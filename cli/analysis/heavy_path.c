#include "cli/analysis/heavy_path.h"

#include "lib/profile/library.h"
#include "lib/profile/name_hints.h"

/* So many wrappers of a wait are passed over. */
#define MAX_PLUMBING 6

struct node {
	u32 path;
	u32 heaviest; /* callee: a path, or 0 */
	u64 ns, heaviest_ns;
};

static int compare_deepest_first(const void *left, const void *right)
{
	return COMPARE(((const struct node *)right)->path, ((const struct node *)left)->path);
}

static int compare_with_path(const void *path, const void *node)
{
	return COMPARE(((const struct node *)node)->path, *(const u32 *)path);
}

static struct node *find_node(const struct pool *nodes, u32 path)
{
	return bsearch(&path, nodes->items, nodes->count, sizeof(struct node), compare_with_path);
}

u32 heavy_path(const struct timelines *timelines, const struct weighted_path *paths, size_t count,
	       double least_share)
{
	AUTO_POOL struct pool nodes = POOL_KEYED(struct node, heaviest);

	pool_intern(&nodes, &(u32){ 0 });
	for (size_t i = 0; i < count; i++)
		if (paths[i].path)
			((struct node *)pool_get(&nodes, &paths[i].path))->ns += paths[i].ns;
	for (u32 id = 1; id < nodes.count; id++)
		pool_intern(
			&nodes,
			&call_path(timelines, ((struct node *)pool_at(&nodes, id))->path)->parent);
	/* A caller's id is lower than its callees'. */
	qsort(nodes.items, nodes.count, sizeof(struct node), compare_deepest_first);
	for (u32 id = 0; id + 1 < nodes.count; id++) {
		const struct node *node = pool_at(&nodes, id);
		struct node *caller = find_node(&nodes, call_path(timelines, node->path)->parent);

		caller->ns += node->ns;
		if (node->ns >= caller->heaviest_ns) {
			caller->heaviest = node->path;
			caller->heaviest_ns = node->ns;
		}
	}

	const struct node *node = find_node(&nodes, 0);
	double least_ns = least_share * (double)node->ns;

	while (node->heaviest && (double)node->heaviest_ns >= least_ns)
		node = find_node(&nodes, node->heaviest);
	return node->path;
}

u32 path_without_plumbing(const struct timelines *timelines, u32 path)
{
	u32 own = call_path(timelines, path)->own;

	for (int i = 0; own && i < MAX_PLUMBING; i++) {
		const struct call_path *at = call_path(timelines, own);
		u32 caller = call_path(timelines, at->parent)->own;

		if (!caller || !name_is_plumbing(timelines->profile, at->function))
			break;
		own = caller;
	}
	return own;
}

u32 path_to_script(const struct timelines *timelines, u32 path)
{
	for (u32 id = path; id; id = call_path(timelines, id)->parent)
		if (function_is_scripted(timelines->profile, call_path(timelines, id)->function))
			return id;
	return path;
}
