#include "cli/analysis/line_costs.h"
#include "cli/tables/cells.h"
#include "cli/tables/report.h"
#include "cli/view/names.h"
#include "cli/view/namesakes.h"
#include "cli/view/waits.h"

static const struct column columns[] = {
	GROUP_COLUMNS,
	WEIGHT_COLUMNS,
	{ .heading = "LINE" },
	{ .key = "function", .heading = "FUNCTION" },
	{ .key = "module", .heading = "MODULE", .drop_order = 2 },
	{ .key = "kind" },
	{ .key = "file" },
	{ .key = "line", .type = COLUMN_COUNT },
};

static void put_line(struct table *table, const struct profile *profile,
		     const struct place_cost *cost)
{
	u32 id = profile_frame(profile, cost->frame)->function;
	const struct profile_function *function = profile_function(profile, id);
	AUTO_FREE char *place = xasprintf("%s:%u", shown_file(profile, function), cost->place.line);

	table_text(table, place);
	table_text(table, profile_string(profile, function->name));
	table_text(table, function->module ? module_name(profile, id) : NULL);
	table_text(table, kind_name(function->kind));
	table_text(table, profile_string(profile, function->file));
	table_number(table, cost->place.line);
}

/* Without a group, of all together. */
static void print_lines(const struct report *report, struct table *table, const u32 *owners,
			const struct view_group *group)
{
	const struct view *view = report->view;
	const struct line_scope scope = { view, owners, group ?: view->groups.items,
					  group ? 1 : view->groups.count };
	struct weight whole, known = {};
	AUTO_POOL struct pool costs = hot_lines_find(&scope, &whole);
	AUTO_FREE char *label = group ? group_label(view, group) : NULL;

	if (!costs.count)
		return;
	for (u32 i = 0; i < costs.count; i++)
		weight_add(&known, place_cost_at(&costs, i)->self);
	if (!report->json) {
		putchar('\n');
		print_title("Hottest lines of %s: %s of the samples end in a known line",
			    label ?: "all", number_percent(view_share(view, known, whole), 1).text);
	}
	for (u32 i = 0; i < MIN(costs.count, report->top); i++) {
		const struct place_cost *cost = place_cost_at(&costs, i);

		put_group_cells(table, view, group);
		put_weight_cells(table, view, cost->self, cost->total, whole);
		put_line(table, view->profile, cost);
	}
	table_flush(table);
	if (!report->json && costs.count > report->top)
		print_line("(%zu more; --top 0 lists all)", costs.count - report->top);
}

void report_hot_lines(const struct report *report, bool by_group)
{
	const struct view *view = report->view;
	AUTO_FREE u32 *owners = stack_owners(view->profile);
	struct table table = TABLE_OF(columns, report->json);

	if (!by_group)
		print_lines(report, &table, owners, NULL);
	for (size_t i = 0; by_group && i < view->groups.count; i++)
		print_lines(report, &table, owners, &view->groups.items[i]);
	if (by_group && !table.filled)
		log_info("no selected sample ends in a function that has source lines");
	table_finish(&table);
}
