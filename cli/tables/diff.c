#include "cli/tables/diff.h"

#include <string.h>
#include <time.h>

#include "cli/tables/cells.h"
#include "cli/view/graph.h"
#include "cli/view/names.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

/* Builds differ in all but names, so those alone match the two sides. */
struct row {
	u32 group_label, function_label;
	struct weight self[SIDES], total[SIDES];
	/* Where it is in the later of the views that has it. */
	const struct view *view;
	const struct view_group *group;
	u32 function;
};

struct rows {
	const struct diff *diff;
	struct string_pool labels;
	struct pool pool;
};

/* People see the measure that the rows are sorted by, in time or else in samples. */
static const struct column columns[] = {
	{ .heading = "CHANGE", .type = COLUMN_VALUE, .is_change = true },
	{ .heading = "BEFORE", .type = COLUMN_VALUE },
	{ .heading = "AFTER", .type = COLUMN_VALUE },
	{ .heading = "CHANGE", .type = COLUMN_COUNT, .is_change = true },
	{ .heading = "BEFORE", .type = COLUMN_COUNT },
	{ .heading = "AFTER", .type = COLUMN_COUNT },
	{ .heading = "RATIO", .type = COLUMN_RATIO, .drop_order = 1 },
	{ .heading = "GROUP" },
	GROUP_COLUMNS,
	FUNCTION_COLUMNS,
	{ .key = "before_self_ns", .type = COLUMN_VALUE },
	{ .key = "before_total_ns", .type = COLUMN_VALUE },
	{ .key = "before_self_samples", .type = COLUMN_COUNT },
	{ .key = "before_samples", .type = COLUMN_COUNT },
	{ .key = "after_self_ns", .type = COLUMN_VALUE },
	{ .key = "after_total_ns", .type = COLUMN_VALUE },
	{ .key = "after_self_samples", .type = COLUMN_COUNT },
	{ .key = "after_samples", .type = COLUMN_COUNT },
	/* The same in every row, since the JSON is an array of rows and has no header. */
	{ .key = "scaling" },
	{ .key = "scale", .type = COLUMN_RATIO },
	{ .key = "before_profile_ns", .type = COLUMN_VALUE },
	{ .key = "before_profile_samples", .type = COLUMN_COUNT },
	{ .key = "after_profile_ns", .type = COLUMN_VALUE },
	{ .key = "after_profile_samples", .type = COLUMN_COUNT },
};

const char *scaling_name(enum scaling scaling)
{
	static const char *const names[] = {
		[SCALE_DURATION] = "duration",
		[SCALE_TOTAL] = "total",
		[SCALE_NONE] = "none",
		[SCALE_CALLS] = "calls",
	};

	return names[scaling];
}

struct weight diff_rescale(const struct diff *diff, struct weight weight)
{
	u64 before = diff->before->profile->period_ns, after = diff->after->profile->period_ns;
	double rates = diff->after->timed && before && after ? (double)before / (double)after : 1;

	return (struct weight){ weight.count * diff->scale * rates, weight.ns * diff->scale };
}

/* Not divided, whatever --normalize asks. */
static char *true_amount(const struct view *view, struct weight weight)
{
	return view->timed ? xstrdup(number_value(view->profile, weight.ns).text)
			   : xasprintf("%s samples", number_count(weight.count).text);
}

static char *describe_scaling(const struct diff *diff)
{
	AUTO_FREE char *scaled = true_amount(diff->after, diff_rescale(diff, diff->before->total));

	if (diff->scaling != SCALE_NONE)
		return xasprintf("scaled by %s to %s, for equal %s", number_count(diff->scale).text,
				 scaled, scaling_name(diff->scaling));
	return diff->why_unscaled ? xasprintf("not scaled, since %s", diff->why_unscaled)
				  : xstrdup("not scaled");
}

char *diff_describe(const struct diff *diff, const char *separator)
{
	const struct view *view = diff->after;
	AUTO_FREE char *before = true_amount(view, diff->before->total);
	AUTO_FREE char *after = true_amount(view, view->total);
	AUTO_FREE char *scaling = describe_scaling(diff);
	AUTO_FREE char *division = view->divisor
					   ? xasprintf("%sAll other figures are divided by %s",
						       separator, number_plain(view->divisor).text)
					   : NULL;

	return xasprintf("Before: %s, %s%sAfter: %s%s", before, scaling, separator, after,
			 division ?: "");
}

char *diff_side_title(const struct view *view)
{
	const struct view_options *options = view->options;
	time_t start = (time_t)(view->profile->start_ns / NS_PER_SEC);
	char text[64];

	if (options->input)
		return xasprintf("%s%s%s%s%s",
				 strcmp(options->input, "-") ? basename(options->input)
							     : "standard input",
				 options->from ? " from " : "", options->from ?: "",
				 options->to ? " to " : "", options->to ?: "");
	strftime(text, sizeof(text), "%F %T %Z", localtime_r(&start, &(struct tm){}));
	return xasprintf("%s from %s", number_time((double)view_duration(view)).text, text);
}

static bool is_whole_file(const struct view *view)
{
	return view->options->input && !view_is_part(view);
}

char *diff_describe_ranges(const struct diff *diff)
{
	if (is_whole_file(diff->before) && is_whole_file(diff->after))
		return NULL;

	AUTO_FREE char *before = diff_side_title(diff->before);
	AUTO_FREE char *after = diff_side_title(diff->after);

	return xasprintf("Ranges: BEFORE is %s, AFTER is %s", before, after);
}

static u32 add_label(struct rows *rows, char *label)
{
	u32 id = string_pool_intern(&rows->labels, label, strlen(label));

	free(label);
	return id;
}

static void add_side(struct rows *rows, const struct view *view, enum side side)
{
	/* Functions that share a row must be one node, or one that calls the other would count
	 * twice. */
	CLEANUP(graph_freep)
	struct graph *graph = graph_for_table(view, aliases_by_label(view->profile));
	static const struct view_group all;
	bool merges = rows->diff->merges_groups;
	size_t step = merges ? view->groups.count : 1;

	for (size_t i = 0; i < view->groups.count; i += step) {
		const struct view_group *group = merges ? &all : &view->groups.items[i];
		u32 label = add_label(rows, merges ? xstrdup("") : group_label(view, group));

		graph_fill(graph, &view->groups.items[i], step);
		for (size_t j = 0; j < graph->functions.count; j++) {
			u32 function = graph->functions.items[j];
			struct graph_node node = graph->nodes[function];
			struct row *row = pool_get(
				&rows->pool,
				(u32[]){ label, add_label(rows, function_label(view->profile,
									       function)) });

			if (side == BEFORE) {
				node.self = diff_rescale(rows->diff, node.self);
				node.total = diff_rescale(rows->diff, node.total);
			}
			row->self[side] = node.self;
			row->total[side] = node.total;
			row->view = view;
			row->group = group;
			row->function = function;
		}
	}
}

static double change(const struct diff *diff, const struct row *row, bool of_total)
{
	const struct weight *sides = of_total ? row->total : row->self;

	return view_cost(diff->after, sides[AFTER]) - view_cost(diff->after, sides[BEFORE]);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct diff *diff = context;
	const struct row *a = left, *b = right;

	for (int pass = 0; pass < 2; pass++) {
		double x = fabs(change(diff, a, diff->by_total != pass));
		double y = fabs(change(diff, b, diff->by_total != pass));

		if (x != y)
			return COMPARE(y, x);
	}
	return COMPARE(a->group_label, b->group_label)
		       ?: COMPARE(a->function_label, b->function_label);
}

static void put_scaling(struct table *table, const struct diff *diff)
{
	const struct view *views[SIDES] = { diff->before, diff->after };

	table_text(table, scaling_name(diff->scaling));
	table_number(table, diff->scale);
	for (int side = 0; side < SIDES; side++) {
		table_number(table, views[side]->timed ? views[side]->total.ns : NO_NUMBER);
		table_number(table, views[side]->total.count);
	}
}

static void put_row(struct table *table, const struct rows *rows, const struct row *row)
{
	const struct view *view = row->view;
	const struct weight *shown = rows->diff->by_total ? row->total : row->self;
	double before = view_figure(view, view_cost(view, shown[BEFORE]));
	double after = view_figure(view, view_cost(view, shown[AFTER]));

	for (int in_time = 1; in_time >= 0; in_time--) {
		table_number(table, in_time == view->timed ? after - before : NO_NUMBER);
		table_number(table, in_time == view->timed ? before : NO_NUMBER);
		table_number(table, in_time == view->timed ? after : NO_NUMBER);
	}
	table_number(table, before > 0 ? after / before : NO_NUMBER);
	table_text(table,
		   row->group->process_label ? rows->labels.strings.items[row->group_label] : NULL);
	put_group_cells(table, view, row->group);
	put_function_cells(table, view, row->function);
	for (int side = 0; side < SIDES; side++) {
		table_number(table, time_cell(view, row->self[side].ns));
		table_number(table, time_cell(view, row->total[side].ns));
		table_number(table, view_figure(view, row->self[side].count));
		table_number(table, view_figure(view, row->total[side].count));
	}
	put_scaling(table, rows->diff);
}

static void print_header(const struct diff *diff)
{
	AUTO_FREE char *description = diff_describe(diff, "\n");
	AUTO_FREE char *ranges = diff_describe_ranges(diff);

	if (ranges)
		print_line("%s", ranges);
	for (char *rest = description; rest;)
		print_line("%s", strsep(&rest, "\n"));
	putchar('\n');
	print_title("The greatest changes in %s %s", diff->by_total ? "total" : "self",
		    profile_is_memory(diff->after->profile) ? "growth" : "time");
}

void diff_print_table(const struct diff *diff)
{
	struct rows rows = { .diff = diff, .pool = POOL_KEYED(struct row, self) };
	struct table table = TABLE_OF(columns, diff->json);

	table.in_bytes = profile_is_memory(diff->after->profile);
	add_side(&rows, diff->before, BEFORE);
	add_side(&rows, diff->after, AFTER);
	if (rows.pool.count)
		qsort_r(rows.pool.items, rows.pool.count, sizeof(struct row), compare_rows,
			(void *)diff);
	if (!diff->json)
		print_header(diff);
	for (u32 i = 0; i < MIN(rows.pool.count, diff->top); i++)
		put_row(&table, &rows, pool_at(&rows.pool, i));
	table_finish(&table);
	if (!diff->json && rows.pool.count > diff->top)
		print_line("(%zu more; --top 0 lists all)", rows.pool.count - diff->top);
	pool_release(&rows.pool);
	string_pool_release(&rows.labels);
}
