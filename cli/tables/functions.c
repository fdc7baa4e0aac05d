#include <errno.h>

#include "cli/tables/cells.h"
#include "cli/tables/report.h"
#include "cli/view/filter.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"
#include "lib/base/log.h"

static const struct column function_columns[] = {
	GROUP_COLUMNS,
	WEIGHT_COLUMNS,
	{ .key = "self_wait_ns", .heading = "SELF WAIT", .type = COLUMN_TIME, .drop_order = 1 },
	{ .key = "calls", .heading = "CALLS", .type = COLUMN_COUNT },
	{ .key = "ns_per_call", .heading = "PER CALL", .type = COLUMN_TIME },
	FUNCTION_COLUMNS,
};

static const struct column call_columns[] = {
	GROUP_COLUMNS,	{ .key = "of" },  { .key = "relation", .heading = "RELATION" },
	WEIGHT_COLUMNS, FUNCTION_COLUMNS,
};

static void print_group_title(const struct report *report, const struct view_group *group)
{
	const struct view *view = report->view;
	AUTO_FREE char *label = group_label(view, group);

	if (report->json)
		return;
	putchar('\n');
	print_title("%s: %s%s, %s of all", label, view_amount(view, group->total).text,
		    view->timed ? "" : " samples",
		    number_percent(view_share(view, group->total, view->total), 1).text);
}

static void put_waits_and_calls(struct table *table, const struct graph *graph, u32 function)
{
	const struct view *view = graph->view;
	const struct graph_node *node = &graph->nodes[function];
	/* Without a sample, the time of a call is not known, rather than none. */
	bool has_mean = view->timed && node->calls > 0 && node->total.ns > 0;

	table_number(table, profile_is_wall(view->profile) ? time_cell(view, node->waiting.ns)
							   : NO_NUMBER);
	table_number(table, graph->counted[function] ? view_figure(view, node->calls) : NO_NUMBER);
	table_number(table, has_mean ? node->total.ns / node->calls : NO_NUMBER);
}

void report_functions(const struct report *report)
{
	const struct view *view = report->view;
	CLEANUP(graph_freep) struct graph *graph = graph_for_table(view, NULL);
	struct table table = TABLE_OF(function_columns, report->json);

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];

		if (!group->cell_count)
			continue;
		graph_fill(graph, group, 1);
		if (report->by_calls)
			graph_sort_by_calls(graph);
		else
			graph_sort(graph, report->by_total);
		print_group_title(report, group);
		for (size_t j = 0; j < MIN(graph->functions.count, report->top); j++) {
			u32 function = graph->functions.items[j];

			put_group_cells(&table, view, group);
			put_weight_cells(&table, view, graph->nodes[function].self,
					 graph->nodes[function].total, group->total);
			put_waits_and_calls(&table, graph, function);
			put_function_cells(&table, view, function);
		}
		table_flush(&table);
		if (!report->json && graph->functions.count > report->top)
			print_line("(%zu more; --top 0 lists all)",
				   graph->functions.count - report->top);
	}
	table_finish(&table);
}

/* A function that matches, or one of its callers or callees. */
struct relative {
	u32 rank; /* of the function that matches */
	enum {
		CALLER,
		ITSELF,
		CALLEE
	} relation;
	double cost;
	u32 function;
	struct weight self, total;
};

typedef VECTOR(struct relative) relative_list;

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	if (a->rank != b->rank || a->relation != b->relation)
		return COMPARE(a->rank, b->rank) ?: COMPARE(a->relation, b->relation);
	return COMPARE(b->cost, a->cost) ?: COMPARE(a->function, b->function);
}

/* `ranks` has an entry for each function, and is zero before and after. */
static void list_relatives(const struct report *report, const struct graph *graph, u32 *ranks,
			   relative_list *list)
{
	const struct profile *profile = report->view->profile;

	list->count = 0;
	for (u32 i = 0; i < graph->functions.count; i++) {
		u32 function = graph->functions.items[i];
		const struct graph_node *node = &graph->nodes[function];

		if (!function_matches(profile, function, report->function))
			continue;
		ranks[function] = i + 1;
		VECTOR_PUSH(list, (struct relative){ i + 1, ITSELF, 0, function, node->self,
						     node->total });
	}
	for (size_t i = 0; i < graph->call_ids.count; i++) {
		const struct graph_call *call = graph_call(graph, i);
		double cost = view_cost(report->view, call->total);

		if (call->caller == GRAPH_ROOT)
			continue;
		if (ranks[call->callee])
			VECTOR_PUSH(list,
				    (struct relative){ ranks[call->callee], CALLER, cost,
						       call->caller, call->self, call->total });
		if (ranks[call->caller])
			VECTOR_PUSH(list,
				    (struct relative){ ranks[call->caller], CALLEE, cost,
						       call->callee, call->self, call->total });
	}
	for (size_t i = 0; i < graph->functions.count; i++)
		ranks[graph->functions.items[i]] = 0;
	VECTOR_SORT(list, compare_relatives);
}

static void put_relatives(struct table *table, const struct graph *graph,
			  const struct view_group *group, const relative_list *list)
{
	static const char *const relations[] = { "caller", "function", "callee" };
	const struct view *view = graph->view;

	for (size_t i = 0; i < list->count; i++) {
		const struct relative *row = &list->items[i];
		u32 subject = graph->functions.items[row->rank - 1];

		if (i && row->rank != row[-1].rank && !table->json) {
			table_flush(table);
			putchar('\n');
		}
		put_group_cells(table, view, group);
		table_text(table, profile_string(view->profile,
						 profile_function(view->profile, subject)->name));
		table_text(table, relations[row->relation]);
		put_weight_cells(table, view, row->self, row->total, group->total);
		put_function_cells(table, view, row->function);
	}
	table_flush(table);
}

int report_calls(const struct report *report)
{
	const struct view *view = report->view;
	CLEANUP(graph_freep) struct graph *graph = graph_for_table(view, NULL);
	AUTO_FREE u32 *ranks = xcalloc(view->profile->functions.count, sizeof(u32));
	struct table table = TABLE_OF(call_columns, report->json);
	relative_list list = {};

	for (size_t i = 0; i < view->groups.count; i++) {
		graph_fill(graph, &view->groups.items[i], 1);
		graph_sort(graph, true);
		list_relatives(report, graph, ranks, &list);
		if (!list.count)
			continue;
		print_group_title(report, &view->groups.items[i]);
		put_relatives(&table, graph, &view->groups.items[i], &list);
	}
	free(list.items);
	if (!table.filled)
		return log_error(
			-ENOENT,
			"no sampled function matches \"%s\"; \"thprofctl report --top 0\" lists them, and * matches any text",
			report->function);
	table_finish(&table);
	return 0;
}
