/* The call tree: under the root a group's labels, then its frames. Like names are one node. */
#pragma once

#include "cli/view/view.h"

/* The kind of a node that is a process or a thread; all others have an enum function_kind. */
#define TREE_KIND_GROUP FUNCTION_KINDS

/* The root has the id 0, so 0 also means "none" in a link. A parent's id is the lower one. */
struct tree_node {
	u32 parent;
	u32 name;
	u32 first_child, next_sibling;
	u16 kind;
	bool is_end; /* a stack ends here, if only one with a count of zero */
	u32 depth;   /* 0 for the root */
	struct weight self, total;
	double probe_ns; /* the part of the total that went to counting calls */
};

struct tree {
	struct pool nodes;
	struct string_pool names;
	/* Makes a raw name fit for the output; the result is freed. */
	char *(*spell)(const char *name);
};

/* A tree of only a root. */
struct tree *tree_new(char *(*spell)(const char *name));

/* Frees a tree, or NULL. */
void tree_free(struct tree *tree);
DEFINE_CLEANUP(struct tree, tree_free)

/* If the tree of a view would have more than `most` nodes, prunes its cells to about `kept`. */
void tree_fit(struct view *view, size_t most, size_t kept);

/* Adds the samples of a view. */
void tree_add(struct tree *tree, const struct view *view);

/* Orders the children of every node by name or, given a view, the costliest first. */
void tree_sort(struct tree *tree, const struct view *by_cost);

/* The node after `id` in depth-first order, or 0. Without `descend` its children are skipped. */
u32 tree_next(const struct tree *tree, u32 id, bool descend);

static inline struct tree_node *tree_node(const struct tree *tree, u32 id)
{
	return pool_at(&tree->nodes, id);
}

static inline const char *tree_name(const struct tree *tree, u32 id)
{
	return tree->names.strings.items[tree_node(tree, id)->name];
}
