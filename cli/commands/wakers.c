#include "cli/tables/wakers.h"

#include "cli/commands/commands.h"
#include "lib/base/log.h"

#define DEFAULT_TOP 40
#define DEFAULT_MIN_PERCENT 2

struct request {
	struct view_options view;
	bool json, dot;
	size_t top;
	double min_percent;
};

static const struct option_spec command_options[] = {
	TOP_OPTION(struct request, top, "the first N rows; 0 for all (default: 40, in JSON all)"),
	{ "json", NULL, "write JSON", INTO(struct request, json, option_flag), .one_of = "form" },
	{ "dot", NULL, "draw a graph for Graphviz instead", INTO(struct request, dot, option_flag),
	  .one_of = "form" },
	MIN_PERCENT_OPTION(
		struct request, min_percent,
		"for --dot: leave out arrows with less of the waiter's blocked time (default: 2)"),
	{},
};

static const struct command_line command_line = {
	.name = "wakers",
	.summary = "show who woke whom, and how long they had been blocked",
	.synopsis = "[OPTION]...",
	.about =
		"List how long each thread of a wall recording was blocked until another woke it,\n"
		"with a row for each reason. The filters select those who waited.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl record --wall --pid 1234 && thprofctl wakers\n"
		    "  thprofctl wakers --focus 'pthread_mutex_lock*'\n"
		    "  thprofctl wakers --by pool --dot | dot -Tsvg > wakers.svg\n",
	.released = VIEW_RELEASED "top json dot min-percent",
};

static int print_wakers(const struct request *request)
{
	CLEANUP(view_freep) struct view *view = view_open(&request->view);
	bool json = request->json;

	if (!view)
		return EXIT_FAILURE;
	if (!profile_is_wall(view->profile) || !view->profile->start_ns)
		return log_error(
			EXIT_FAILURE,
			"the input does not say who woke whom; record with \"thprofctl record --wall\"");

	CLEANUP(wakers_release) struct wakers wakers = wakers_find(view);

	if (!wakers.wakeups.count)
		log_info("no blocked time to show");
	if (request->dot)
		wakers_print_dot(view, &wakers, request->min_percent);
	else
		wakers_print_table(view, &wakers, request->top ?: (json ? SIZE_MAX : DEFAULT_TOP),
				   json);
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
		.view = { .stack_use = USES_OUTLINES,
			  .has_grouping = true,
			  .grouping = GROUP_THREAD,
			  .naming = NAMING_LAST },
		.min_percent = NOT_GIVEN,
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if (request.dot && request.top)
		return usage_error("wakers", "--top does not apply to --dot; use --min-percent");
	if (!request.dot && request.min_percent != NOT_GIVEN)
		return usage_error("wakers", "--min-percent applies only to --dot");
	if (request.min_percent == NOT_GIVEN)
		request.min_percent = DEFAULT_MIN_PERCENT;
	return print_wakers(&request);
}

const struct command command_wakers = { &command_line, run };
