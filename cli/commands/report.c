#include "cli/tables/report.h"

#include <string.h>

#include "cli/commands/commands.h"
#include "lib/base/log.h"

#define DEFAULT_TOP 20
#define DEFAULT_MIN_PERCENT 0.5

enum {
	OPTION_JSON = VIEW_OPTION_END,
	OPTION_SORT,
	OPTION_MIN_PERCENT,
	/* These choose the table. */
	OPTION_TREE,
	OPTION_FUNCTION,
	OPTION_MODULES,
	OPTION_SUMMARY,
};

struct request {
	struct report report;
	int table; /* the option that chose it, or 0 */
	bool has_sort, has_min_percent;
};

static const struct option options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "top", required_argument, NULL, 'n' },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "min-percent", required_argument, NULL, OPTION_MIN_PERCENT },
	{ "tree", no_argument, NULL, OPTION_TREE },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "modules", no_argument, NULL, OPTION_MODULES },
	{ "summary", no_argument, NULL, OPTION_SUMMARY },
	{},
};

static void print_usage(void)
{
	puts("Usage: thprofctl report [OPTION]...\n"
	     "List the costliest functions of each group.\n\nOptions:\n"
	     "  -n, --top N           the first N of each group; 0 for all\n"
	     "                        (default: 20, in JSON all)\n"
	     "      --sort KEY        by self (the default) or total time, or by calls\n"
	     "      --tree            show the call tree instead\n"
	     "      --min-percent P   for --tree: leave out what has less of its group\n"
	     "                        (default: 0.5, in JSON 0)\n"
	     "      --function GLOB   show the callers and callees of a function instead\n"
	     "      --modules         show the modules that lack symbols or unwind data\n"
	     "      --summary         show only the header\n"
	     "      --json            write JSON");
}

static int take_option(void *context, int option, const char *value)
{
	struct request *request = context;

	switch (option) {
	case OPTION_JSON:
		request->report.json = true;
		return 0;
	case 'n':
		return take_top("report", value, &request->report.top);
	case OPTION_SORT:
		request->has_sort = true;
		request->report.by_calls = strcmp(value, "calls") == 0;
		request->report.by_total = strcmp(value, "total") == 0;
		if (request->report.by_calls || request->report.by_total || !strcmp(value, "self"))
			return 0;
		return usage_error("report", "--sort takes self or total, or calls, not \"%s\"",
				   value);
	case OPTION_MIN_PERCENT:
		request->has_min_percent = true;
		return take_percent("report", value, &request->report.min_percent);
	default:
		if (request->table)
			return usage_error(
				"report",
				"choose one of --tree, --function, --modules and --summary");
		request->table = option;
		request->report.function = value;
		return 0;
	}
}

static int print_report(struct request *request, struct view_options *view_options)
{
	struct report *report = &request->report;

	if (request->table && (report->top || request->has_sort))
		return usage_error("report",
				   "--top and --sort apply only to the list of functions");
	if (request->table != OPTION_TREE && request->has_min_percent)
		return usage_error("report", "--min-percent applies only to --tree");
	if (!report->top)
		report->top = report->json ? SIZE_MAX : DEFAULT_TOP;
	if (!request->has_min_percent && !report->json)
		report->min_percent = DEFAULT_MIN_PERCENT;
	view_options->prints_mismatch = !report->json;
	view_options->lists_calls = !request->table || request->table == OPTION_FUNCTION;
	view_options->counts_functions = !report->json || request->table == OPTION_SUMMARY;
	if (request->table == OPTION_TREE)
		view_options->stack_use = USES_TREE;
	else if (request->table == OPTION_SUMMARY || request->table == OPTION_MODULES)
		view_options->stack_use = USES_OUTLINES;
	else if (!request->table)
		view_options->stack_use = USES_TOTALS;

	CLEANUP(view_freep) struct view *view = view_open(view_options);

	if (!view)
		return EXIT_FAILURE;
	if (report->by_calls && !view->counted.count)
		return log_error(
			EXIT_FAILURE,
			"cannot sort by calls: none were counted; record with \"thprofctl record --count GLOB\"");
	report->view = view;
	if (!report->json || request->table == OPTION_SUMMARY)
		report_summary(report);
	if (request->table == OPTION_FUNCTION)
		return report_calls(report) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (request->table == OPTION_TREE)
		report_tree(report);
	else if (request->table == OPTION_MODULES)
		report_modules(report);
	else if (!request->table)
		report_functions(report);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct view_command command = {
		.short_options = "n:",
		.options = options,
		.take = take_option,
		.print_usage = print_usage,
		.examples = "  thprofctl report --per-thread --top 5\n"
			    "  thprofctl report --tid 815 --tree\n"
			    "  thprofctl report --function malloc\n"
			    "  thprofctl report --state blocked --user-only --sort total\n"
			    "  thprofctl report --sort calls --normalize handle_request\n"
			    "  thprofctl report --by pool --normalize 100000 --json\n",
	};
	AUTO_VIEW_OPTIONS struct view_options view = {};
	struct request request = {};
	int status;

	if (!view_parse_arguments(&command, &request, argc, argv, &view, &status))
		return status;
	return print_report(&request, &view);
}

const struct command command_report = {
	.name = "report",
	.summary = "list the costliest functions, their callers, or the call tree",
	.run = run,
};
