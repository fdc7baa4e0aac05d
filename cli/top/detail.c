#include "cli/top/detail.h"

#include <string.h>

#include "cli/view/names.h"
#include "cli/view/tree.h"

/* A branch with less of the row's time is closed at first. */
#define OPEN_SHARE 0.05

struct choice {
	u64 key;
	bool open;
};

/* A call tree, with what is worked out for each node. */
struct outline {
	struct tree *tree;
	struct place {
		u64 key;
		bool matches, leads_to_match, is_under_match;
	} * places;
};

static void clear_lines(struct detail *detail)
{
	while (detail->lines.count)
		free(detail->lines.items[--detail->lines.count].label);
}

static void list_functions(struct detail *detail, struct graph *graph, const struct row *row,
			   const char *filter)
{
	const struct profile *profile = graph->view->profile;

	graph_fill(graph, row->group, 1);
	graph_sort(graph, detail->by_total);
	for (size_t i = 0; i < graph->functions.count; i++) {
		u32 function = graph->functions.items[i];
		AUTO_FREE char *label = function_label(profile, function);
		struct line line = {
			.module = module_name(profile, function),
			.kind = profile_function(profile, function)->kind,
			.self = graph->nodes[function].self,
			.total = graph->nodes[function].total,
		};

		if (!strcasestr(label, filter) && !strcasestr(line.module, filter))
			continue;
		line.key = key_extend(key_extend(0, line.module), label);
		line.label = TAKE_PTR(label);
		VECTOR_PUSH(&detail->lines, line);
	}
}

static struct outline outline_make(const struct table_model *model, const struct row *row,
				   const char *filter)
{
	struct view_group group = { .cells = row->group->cells,
				    .cell_count = row->group->cell_count };
	struct view alone = *model->view;
	struct tree *tree = tree_new(xstrdup);

	alone.groups.items = &group;
	alone.groups.count = 1;
	tree_add(tree, &alone);
	tree_sort(tree, &alone);

	struct place *places = xcalloc(tree->nodes.count, sizeof(*places));

	for (u32 id = 1; id < tree->nodes.count; id++) {
		const struct place *above = &places[tree_node(tree, id)->parent];

		places[id].key = key_extend(above->key, tree_name(tree, id));
		places[id].matches = strcasestr(tree_name(tree, id), filter);
		places[id].is_under_match = above->matches || above->is_under_match;
	}
	for (u32 id = tree->nodes.count - 1; id && filter[0]; id--)
		places[tree_node(tree, id)->parent].leads_to_match |=
			places[id].matches || places[id].leads_to_match;
	return (struct outline){ tree, places };
}

static void outline_release(struct outline *outline)
{
	tree_free(outline->tree);
	free(outline->places);
}

static enum branch branch_at(const struct detail *detail, const struct view *view,
			     const struct tree_node *node, const struct place *place)
{
	u32 chosen = pool_find(&detail->choices, &place->key);
	bool open = detail->all_open || place->leads_to_match ||
		    view_share(view, node->total, detail->whole) >= OPEN_SHARE;

	if (!node->first_child)
		return BRANCH_NONE;
	if (chosen != POOL_NONE)
		open = ((const struct choice *)pool_at(&detail->choices, chosen))->open;
	return open ? BRANCH_OPEN : BRANCH_CLOSED;
}

static void list_tree(struct detail *detail, const struct table_model *model, const struct row *row,
		      const char *filter)
{
	CLEANUP(outline_release) struct outline outline = outline_make(model, row, filter);
	bool descend = true;

	for (u32 id = 0; (id = tree_next(outline.tree, id, descend));) {
		const struct tree_node *node = tree_node(outline.tree, id);
		const struct place *place = &outline.places[id];
		enum branch branch = branch_at(detail, model->view, node, place);
		bool shown = place->matches || place->leads_to_match || place->is_under_match;

		descend = shown && branch == BRANCH_OPEN;
		if (shown)
			VECTOR_PUSH(&detail->lines,
				    (struct line){
					    .key = place->key,
					    .label = xstrdup(tree_name(outline.tree, id)),
					    .kind = node->kind,
					    .branch = branch,
					    .depth = node->depth - 1,
					    .self = node->self,
					    .total = node->total,
				    });
	}
}

void detail_fill(struct detail *detail, const struct table_model *model, const struct row *row,
		 const char *filter)
{
	clear_lines(detail);
	detail->whole = row ? row->group->total : (struct weight){};
	if (!row)
		return;
	if (detail->is_tree)
		list_tree(detail, model, row, filter);
	else
		list_functions(detail, model->graph, row, filter);
}

void detail_set_open(struct detail *detail, u64 key, bool open)
{
	if (!detail->choices.count)
		detail->choices = POOL_KEYED(struct choice, open);
	((struct choice *)pool_get(&detail->choices, &key))->open = open;
}

u64 detail_reveal(struct detail *detail, const struct table_model *model, const struct row *row,
		  const char *label)
{
	CLEANUP(outline_release) struct outline outline = outline_make(model, row, "");
	const struct tree *tree = outline.tree;
	u32 best = 0;

	for (u32 id = 1; id < tree->nodes.count; id++)
		if (strcmp(tree_name(tree, id), label) == 0 &&
		    (!best || view_cost(model->view, tree_node(tree, id)->total) >
				      view_cost(model->view, tree_node(tree, best)->total)))
			best = id;
	for (u32 id = best; id; id = tree_node(tree, id)->parent)
		detail_set_open(detail, outline.places[id].key, true);
	return outline.places[best].key;
}

void detail_release(struct detail *detail)
{
	clear_lines(detail);
	free(detail->lines.items);
	pool_release(&detail->choices);
	*detail = (struct detail){};
}
