#include "cli/tables/cells.h"
#include "cli/tables/report.h"
#include "cli/view/graph.h"

static const struct column columns[] = {
	{ .key = "share", .heading = "IN STACK", .type = COLUMN_SHARE },
	{ .key = "samples", .type = COLUMN_COUNT },
	{ .key = "unnamed_share", .heading = "UNNAMED", .type = COLUMN_SHARE },
	{ .key = "unnamed_samples", .type = COLUMN_COUNT },
	{ .key = "unreadable", .type = COLUMN_FLAG },
	{ .key = "stripped", .type = COLUMN_FLAG },
	{ .key = "no_unwind", .type = COLUMN_FLAG },
	{ .heading = "LACKS" },
	{ .key = "module" },
	{ .key = "path", .heading = "MODULE" },
	{ .key = "build_id", .heading = "BUILD ID", .drop_order = 1 },
};

/* A graph whose nodes are modules or, with `split`, their named and their unnamed parts. */
static struct graph *module_graph(const struct view *view, bool split)
{
	const struct profile *profile = view->profile;
	AUTO_FREE u32 *firsts = xcalloc(profile->modules.count, 2 * sizeof(u32));
	u32 *aliases = xcalloc(profile->functions.count, sizeof(u32));

	for (u32 id = 1; id < profile->functions.count; id++) {
		const struct profile_function *function = profile_function(profile, id);
		u32 *first = &firsts[2 * function->module +
				     (split && (function->flags & FUNCTION_UNNAMED))];

		*first = *first ?: id;
		aliases[id] = *first;
	}

	struct graph *graph = graph_new(view, aliases);

	graph_fill(graph, view->groups.items, view->groups.count);
	graph_sort(graph, true);
	return graph;
}

static const char *describe_lack(const struct profile_module *module)
{
	u32 flags = module->flags;

	if (module->unknown_runtime)
		return "a version that thprof reads";
	if (flags & MODULE_OVER_USER_MEMORY)
		return "room in thprofd's user-memory";
	if (flags & MODULE_OVER_MEMORY)
		return "room in thprofd's memory";
	if (flags & MODULE_UNREADABLE)
		return "a readable file";
	if (flags & MODULE_UNREADABLE_DEBUG_FILE)
		return "a readable debug file";
	if (flags & MODULE_NO_UNWIND)
		return flags & MODULE_STRIPPED ? "symbols, unwind data" : "unwind data";
	return flags & MODULE_STRIPPED ? "symbols" : "some symbols";
}

void report_modules(const struct report *report)
{
	const struct view *view = report->view;
	const struct profile *profile = view->profile;
	CLEANUP(graph_freep) struct graph *modules = module_graph(view, false);
	CLEANUP(graph_freep) struct graph *parts = module_graph(view, true);
	AUTO_FREE struct weight *unnamed = xcalloc(profile->modules.count, sizeof(*unnamed));
	struct table table = TABLE_OF(columns, report->json);

	for (size_t i = 0; i < parts->functions.count; i++) {
		u32 id = parts->functions.items[i];

		if (profile_function(profile, id)->flags & FUNCTION_UNNAMED)
			unnamed[profile_function(profile, id)->module] = parts->nodes[id].total;
	}
	for (size_t i = 0; i < modules->functions.count; i++) {
		u32 function = modules->functions.items[i];
		u32 id = profile_function(profile, function)->module;
		const struct profile_module *module = profile_module(profile, id);
		struct weight total = modules->nodes[function].total;
		u32 lacks = module->flags & ~(MODULE_INTERPRETER | MODULE_UNKNOWN_PYTHON |
					      MODULE_JVM | MODULE_OWN_THREADS | MODULE_UNKNOWN_JVM |
					      MODULE_UNKNOWN_RUNTIME | MODULE_PRIVATE);

		if (!id || (!lacks && !module->unknown_runtime && weight_is_zero(unnamed[id])))
			continue;
		table_number(&table, view_share(view, total, view->total));
		table_number(&table, view_figure(view, total.count));
		table_number(&table, view_share(view, unnamed[id], view->total));
		table_number(&table, view_figure(view, unnamed[id].count));
		table_number(&table, module->flags & MODULE_UNREADABLE);
		table_number(&table, module->flags & MODULE_STRIPPED);
		table_number(&table, module->flags & MODULE_NO_UNWIND);
		table_text(&table, describe_lack(module));
		table_text(&table, profile_string(profile, module->name));
		table_text(&table, profile_string(profile, module->path));
		table_text(&table,
			   module->build_id ? profile_string(profile, module->build_id) : NULL);
	}
	if (!report->json) {
		putchar('\n');
		if (!table.filled)
			print_line(profile->modules.count > 1
					   ? "No sampled module lacks symbols or unwind data."
					   : "The input names no modules.");
	}
	table_finish(&table);
}
