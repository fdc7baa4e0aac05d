#include "cli/tables/wakers.h"

#include "cli/commands/commands.h"
#include "lib/base/log.h"

#define DEFAULT_TOP 40
#define DEFAULT_MIN_PERCENT 2

enum {
	OPTION_MIN_PERCENT = VIEW_OPTION_END,
	/* These choose the form. */
	OPTION_JSON,
	OPTION_DOT,
};

struct request {
	int form; /* the option that chose it, or 0 */
	size_t top;
	bool has_min_percent;
	double min_percent;
};

static void print_usage(void)
{
	puts("Usage: thprofctl wakers [OPTION]...\n"
	     "List how long each thread of a wall recording was blocked until another woke it,\n"
	     "with a row for each reason. The filters select those who waited.\n\nOptions:\n"
	     "  -n, --top N           the first N rows; 0 for all (default: 40, in JSON all)\n"
	     "      --json            write JSON\n"
	     "      --dot             draw a graph for Graphviz instead\n"
	     "      --min-percent P   for --dot: leave out arrows with less of the waiter's\n"
	     "                        blocked time (default: 2)");
}

static int take_option(void *context, int option, const char *value)
{
	struct request *request = context;

	if (option == 'n')
		return take_top("wakers", value, &request->top);
	if (option == OPTION_MIN_PERCENT) {
		request->has_min_percent = true;
		return take_percent("wakers", value, &request->min_percent);
	}
	if (request->form && request->form != option)
		return usage_error("wakers", "choose one of --json and --dot");
	request->form = option;
	return 0;
}

static int print_wakers(const struct request *request, const struct view_options *options)
{
	CLEANUP(view_freep) struct view *view = view_open(options);
	bool json = request->form == OPTION_JSON;

	if (!view)
		return EXIT_FAILURE;
	if (!view->profile->wall || !view->profile->start_ns)
		return log_error(
			EXIT_FAILURE,
			"the input does not say who woke whom; record with \"thprofctl record --wall\"");

	CLEANUP(wakers_release) struct wakers wakers = wakers_find(view);

	if (!wakers.wakeups.count)
		log_info("no blocked time to show");
	if (request->form == OPTION_DOT)
		wakers_print_dot(view, &wakers, request->min_percent);
	else
		wakers_print_table(view, &wakers, request->top ?: (json ? SIZE_MAX : DEFAULT_TOP),
				   json);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option own[] = {
		{ "dot", no_argument, NULL, OPTION_DOT },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "min-percent", required_argument, NULL, OPTION_MIN_PERCENT },
		{ "top", required_argument, NULL, 'n' },
		{},
	};
	static const struct view_command command = {
		.short_options = "n:",
		.options = own,
		.take = take_option,
		.print_usage = print_usage,
		.examples = "  thprofctl record --wall --pid 1234 && thprofctl wakers\n"
			    "  thprofctl wakers --focus 'pthread_mutex_lock*'\n"
			    "  thprofctl wakers --by pool --dot | dot -Tsvg > wakers.svg\n",
	};
	AUTO_VIEW_OPTIONS struct view_options options = {
		.stack_use = USES_OUTLINES,
		.has_grouping = true,
		.grouping = GROUP_THREAD,
		.naming = NAMING_LAST,
	};
	struct request request = { .min_percent = DEFAULT_MIN_PERCENT };
	int status;

	if (!view_parse_arguments(&command, &request, argc, argv, &options, &status))
		return status;
	if (request.form == OPTION_DOT && request.top)
		return usage_error("wakers", "--top does not apply to --dot; use --min-percent");
	if (request.form != OPTION_DOT && request.has_min_percent)
		return usage_error("wakers", "--min-percent applies only to --dot");
	return print_wakers(&request, &options);
}

const struct command command_wakers = {
	.name = "wakers",
	.summary = "show who woke whom, and how long they had been blocked",
	.run = run,
};
