#include "cli/tables/report.h"

#include "cli/commands/commands.h"
#include "lib/base/log.h"

#define DEFAULT_TOP 20
#define DEFAULT_MIN_PERCENT 0.5

enum table_kind {
	TABLE_FUNCTIONS,
	TABLE_TREE,
	TABLE_CALLS,
	TABLE_LINES,
	TABLE_MODULES,
	TABLE_SUMMARY,
};

enum {
	SORT_SELF,
	SORT_TOTAL,
	SORT_CALLS,
};

struct request {
	struct view_options view;
	struct report report;
	enum table_kind table;
	int sort;
};

#define TABLE(kind)                                                                                \
	INTO(struct request, table, option_constant), .constant = (kind), .one_of = "table"

static const struct option_spec command_options[] = {
	TOP_OPTION(struct request, report.top,
		   "the first N of each group; 0 for all (default: 20, in JSON all)"),
	{ "sort", "KEY", "by self (the default) or total time, or by calls",
	  INTO(struct request, sort, option_choice), CHOICES("self", "total", "calls"),
	  .takes = "self or total, or calls" },
	{ "tree", NULL, "show the call tree instead", TABLE(TABLE_TREE) },
	MIN_PERCENT_OPTION(
		struct request, report.min_percent,
		"for --tree: leave out what has less of its group (default: 0.5, in JSON 0)"),
	{ "function", "GLOB", "show the callers and callees of a function instead",
	  INTO(struct request, report.function, option_text), .flags = OPTION_ONCE,
	  .one_of = "table" },
	{ "hot-lines", NULL, "show the costliest source lines instead", TABLE(TABLE_LINES) },
	{ "modules", NULL, "show the modules that lack symbols or unwind data",
	  TABLE(TABLE_MODULES) },
	{ "summary", NULL, "show only the header", TABLE(TABLE_SUMMARY) },
	JSON_OPTION(struct request, report.json),
	{},
};

static const struct command_line command_line = {
	.name = "report",
	.summary = "list the costliest functions, their callers, or the call tree",
	.synopsis = "[OPTION]...",
	.about = "List the costliest functions of each group.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl report --per-thread --top 5\n"
		    "  thprofctl report --tid 815 --tree\n"
		    "  thprofctl report --function malloc\n"
		    "  thprofctl report --state blocked --user-only --sort total\n"
		    "  thprofctl report --sort calls --normalize handle_request\n"
		    "  thprofctl report --by pool --normalize 100000 --json\n",
	.released = VIEW_RELEASED "json top sort min-percent tree function modules summary",
};

static int print_report(struct request *request)
{
	struct view_options *view_options = &request->view;
	struct report *report = &request->report;

	if (report->function)
		request->table = TABLE_CALLS;
	if (request->table == TABLE_LINES && request->sort != NOT_GIVEN)
		return usage_error("report", "--sort applies only to the list of functions");
	if (request->table && request->table != TABLE_LINES &&
	    (report->top || request->sort != NOT_GIVEN))
		return usage_error("report",
				   "--top and --sort apply only to the list of functions");
	if (request->table != TABLE_TREE && report->min_percent != NOT_GIVEN)
		return usage_error("report", "--min-percent applies only to --tree");
	if (!report->top)
		report->top = report->json ? SIZE_MAX : DEFAULT_TOP;
	if (report->min_percent == NOT_GIVEN)
		report->min_percent = report->json ? 0 : DEFAULT_MIN_PERCENT;
	report->by_total = request->sort == SORT_TOTAL;
	report->by_calls = request->sort == SORT_CALLS;
	view_options->lines |= request->table == TABLE_LINES;
	view_options->prints_mismatch = !report->json;
	view_options->lists_calls = !request->table || request->table == TABLE_CALLS;
	view_options->counts_functions = !report->json || request->table == TABLE_SUMMARY;
	if (request->table == TABLE_TREE)
		view_options->stack_use = USES_TREE;
	else if (request->table == TABLE_SUMMARY || request->table == TABLE_MODULES)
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
	if (!report->json || request->table == TABLE_SUMMARY)
		report_summary(report);
	if (request->table == TABLE_CALLS)
		return report_calls(report) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (request->table == TABLE_TREE)
		report_tree(report);
	else if (request->table == TABLE_MODULES)
		report_modules(report);
	else if (!request->table)
		report_functions(report);
	if (request->table == TABLE_LINES ||
	    (!request->table && view_options->lines && !report->json))
		report_hot_lines(report, request->table == TABLE_LINES);
	return EXIT_SUCCESS;
}

static void request_release(struct request *request)
{
	view_options_release(&request->view);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.report.min_percent = NOT_GIVEN,
		.sort = NOT_GIVEN,
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	return status == OPTIONS_OK ? print_report(&request) : status;
}

const struct command command_report = { &command_line, run };
