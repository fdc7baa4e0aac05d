#include "cli/view/tree.h"

#include <string.h>

#include "cli/view/names.h"
#include "cli/view/prune.h"

/* What is remembered while a view is added, so that no name or path is worked out twice. */
struct builder {
	struct tree *tree;
	const struct view *view;
	u32 *frame_names; /* 0 until known */
	struct {
		u32 top, node; /* the stack's node under the group whose node is `top` */
	} * stacks;
	id_list path;
};

struct tree *tree_new(char *(*spell)(const char *name))
{
	struct tree *tree = xcalloc(1, sizeof(*tree));

	tree->nodes = POOL_KEYED(struct tree_node, first_child);
	tree->spell = spell;
	string_pool_intern(&tree->names, "", 0);
	pool_intern(&tree->nodes, &(struct tree_node){ .parent = POOL_NONE });
	return tree;
}

void tree_free(struct tree *tree)
{
	if (!tree)
		return;
	pool_release(&tree->nodes);
	string_pool_release(&tree->names);
	free(tree);
}

/* Groups share their stacks in a profile but not in a tree, so a small file can ask for much. */
static bool has_more_nodes(const struct view *view, size_t most)
{
	AUTO_FREE u32 *last_groups = xcalloc(view->profile->stacks.count, sizeof(u32));
	size_t nodes = 0;

	for (u32 i = 0; i < view->groups.count && nodes <= most; i++) {
		const struct view_group *group = &view->groups.items[i];

		for (size_t j = 0; j < group->cell_count; j++)
			for (u32 id = group->cells[j].stack; id && last_groups[id] != i + 1;
			     id = profile_stack(view->profile, id)->parent, nodes++)
				last_groups[id] = i + 1;
	}
	return nodes > most;
}

static void weigh_group(struct pruner *pruner, const struct view *view,
			const struct view_group *group, bool rank)
{
	pruner_clear_tree(pruner);
	for (size_t i = 0; i < group->cell_count; i++)
		pruner_weigh(pruner, group->cells[i].stack,
			     view_cost(view, group->cells[i].weight));
	pruner_end_tree(pruner, rank);
}

void tree_fit(struct view *view, size_t most, size_t kept)
{
	if (!has_more_nodes(view, most))
		return;

	CLEANUP(pruner_freep) struct pruner *pruner = pruner_new(view->profile, view->options);

	for (size_t i = 0; i < view->groups.count; i++)
		weigh_group(pruner, view, &view->groups.items[i], true);
	pruner_keep(pruner, kept);
	for (size_t i = 0; i < view->groups.count; i++) {
		struct view_group *group = &view->groups.items[i];

		weigh_group(pruner, view, group, false);
		for (size_t j = 0; j < group->cell_count; j++)
			group->cells[j].stack = pruner_prune(pruner, group->cells[j].stack);
	}
}

static u32 add_name(struct tree *tree, const char *raw)
{
	AUTO_FREE char *name = tree->spell(raw);

	return string_pool_intern(&tree->names, name, strlen(name));
}

static u32 add_child(struct tree *tree, u32 parent, u32 name, u32 kind)
{
	u32 id = pool_intern(&tree->nodes, (u32[]){ parent, name });
	struct tree_node *node = tree_node(tree, id), *above = tree_node(tree, parent);

	if (!node->depth) {
		node->depth = above->depth + 1;
		node->kind = kind;
		node->next_sibling = above->first_child;
		above->first_child = id;
	}
	return id;
}

static u32 add_stack(struct builder *builder, u32 top, u32 stack)
{
	const struct profile *profile = builder->view->profile;

	while (stack && (!builder->stacks[stack].node || builder->stacks[stack].top != top)) {
		VECTOR_PUSH(&builder->path, stack);
		stack = profile_stack(profile, stack)->parent;
	}

	u32 node = stack ? builder->stacks[stack].node : top;

	while (builder->path.count) {
		stack = builder->path.items[--builder->path.count];

		u32 frame = profile_stack(profile, stack)->frame;

		if (!builder->frame_names[frame]) {
			AUTO_FREE char *label = frame_label(builder->view, frame);

			builder->frame_names[frame] = add_name(builder->tree, label);
		}
		node = add_child(builder->tree, node, builder->frame_names[frame],
				 profile_function(profile, stack_function(profile, stack))->kind);
		builder->stacks[stack].top = top;
		builder->stacks[stack].node = node;
	}
	return node;
}

static void add_group(struct builder *builder, const struct view_group *group)
{
	const u32 labels[] = { group->process_label, group->thread_label };
	const struct view *view = builder->view;
	struct tree *tree = builder->tree;
	u32 top = 0;

	for (size_t i = 0; i < ARRAY_SIZE(labels) && labels[i]; i++)
		top = add_child(tree, top, add_name(tree, profile_string(view->profile, labels[i])),
				TREE_KIND_GROUP);
	for (size_t i = 0; i < group->cell_count; i++) {
		const struct view_cell *cell = &group->cells[i];
		/* The root is never written, so nothing may end there. */
		u32 id =
			add_stack(builder, top, cell->stack || top ? cell->stack : view->no_frames);

		tree_node(tree, id)->is_end = true;
		weight_add(&tree_node(tree, id)->self, cell->weight);
		tree_node(tree, id)->probe_ns += cell->probe_ns;
	}
}

void tree_add(struct tree *tree, const struct view *view)
{
	struct builder builder = {
		.tree = tree,
		.view = view,
		.frame_names = xcalloc(view->profile->frames.count, sizeof(u32)),
		.stacks = xcalloc(view->profile->stacks.count, sizeof(*builder.stacks)),
	};

	for (size_t i = 0; i < view->groups.count; i++)
		if (view->groups.items[i].cell_count)
			add_group(&builder, &view->groups.items[i]);
	free(builder.frame_names);
	free(builder.stacks);
	free(builder.path.items);

	for (u32 id = 0; id < tree->nodes.count; id++)
		tree_node(tree, id)->total = tree_node(tree, id)->self;
	for (u32 id = tree->nodes.count - 1; id > 0; id--) {
		const struct tree_node *node = tree_node(tree, id);

		weight_add(&tree_node(tree, node->parent)->total, node->total);
		tree_node(tree, node->parent)->probe_ns += node->probe_ns;
	}
}

struct child {
	double cost;
	const char *name;
	u32 id;
};

static int compare_children(const void *left, const void *right)
{
	const struct child *a = left, *b = right;

	return COMPARE(b->cost, a->cost) ?: strcmp(a->name, b->name);
}

void tree_sort(struct tree *tree, const struct view *by_cost)
{
	VECTOR(struct child) children = {};

	for (u32 parent = 0; parent < tree->nodes.count; parent++) {
		u32 *link = &tree_node(tree, parent)->first_child;

		children.count = 0;
		for (u32 id = *link; id; id = tree_node(tree, id)->next_sibling) {
			double cost = by_cost ? view_cost(by_cost, tree_node(tree, id)->total) : 0;

			VECTOR_PUSH(&children, (struct child){ cost, tree_name(tree, id), id });
		}
		VECTOR_SORT(&children, compare_children);
		for (size_t i = 0; i < children.count; i++) {
			*link = children.items[i].id;
			link = &tree_node(tree, *link)->next_sibling;
		}
		*link = 0;
	}
	free(children.items);
}

u32 tree_next(const struct tree *tree, u32 id, bool descend)
{
	if (descend && tree_node(tree, id)->first_child)
		return tree_node(tree, id)->first_child;
	while (id && !tree_node(tree, id)->next_sibling)
		id = tree_node(tree, id)->parent;
	return tree_node(tree, id)->next_sibling;
}
