#include "cli/view/tree.h"

#include "cli/tables/cells.h"
#include "cli/tables/report.h"
#include "cli/view/names.h"

/* Deeper rows give their depth as a number, or their names would leave the screen. */
#define MAX_INDENTED_DEPTH 20

static const struct column columns[] = {
	{ .key = "id", .type = COLUMN_COUNT },
	{ .key = "parent", .type = COLUMN_COUNT },
	{ .key = "depth", .type = COLUMN_COUNT },
	{ .key = "name" },
	{ .key = "kind" },
	WEIGHT_COLUMNS,
	{ .heading = "CALL TREE" },
};

static char *indented(const char *name, u32 depth)
{
	if (depth <= MAX_INDENTED_DEPTH)
		return xasprintf("%*s%s", (int)(2 * depth), "", name);
	return xasprintf("%*s[%u] %s", 2 * MAX_INDENTED_DEPTH, "", depth, name);
}

void report_tree(const struct report *report)
{
	const struct view *view = report->view;
	CLEANUP(tree_freep) struct tree *tree = tree_new(xstrdup);
	struct table table = TABLE_OF(columns, report->json);
	bool shown = true;
	u32 rows = 0;

	tree_add(tree, view);
	tree_sort(tree, view);

	AUTO_FREE struct {
		u32 row;
		u32 whole; /* the node that its children's shares are of */
	} *places = xcalloc(tree->nodes.count, sizeof(*places));

	for (u32 id = 0; (id = tree_next(tree, id, shown));) {
		const struct tree_node *node = tree_node(tree, id);
		bool is_group = node->kind == TREE_KIND_GROUP;
		u32 whole = is_group ? 0 : places[node->parent].whole;

		shown = is_group ||
			100 * view_share(view, node->total, tree_node(tree, whole)->total) >=
				report->min_percent;
		if (!shown)
			continue;
		places[id].row = ++rows;
		places[id].whole = is_group ? id : whole;

		AUTO_FREE char *label = indented(tree_name(tree, id), node->depth - 1);

		table_number(&table, rows);
		table_number(&table, node->parent ? places[node->parent].row : NO_NUMBER);
		table_number(&table, node->depth - 1);
		table_text(&table, tree_name(tree, id));
		table_text(&table, is_group ? "group" : kind_name(node->kind));
		put_weight_cells(&table, view, node->self, node->total,
				 tree_node(tree, whole)->total);
		table_text(&table, label);
	}
	if (!report->json)
		putchar('\n');
	table_finish(&table);
}
