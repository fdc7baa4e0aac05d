#include "cli/tables/why.h"

#include "cli/commands/commands.h"
#include "cli/view/filter.h"

#define DEFAULT_TOP 8
#define DEFAULT_MIN_PERCENT 1

struct request {
	struct view_options view;
	bool json;
	size_t top;
	double min_percent;
	struct causes causes;
};

static const struct option_spec command_options[] = {
	TOP_OPTION(struct request, top, "the first N causes; 0 for all (default: 8, in JSON all)"),
	MIN_PERCENT_OPTION(struct request, min_percent,
			   "add up the causes with less of the lost time (default: 1)"),
	JSON_OPTION(struct request, json),
	{},
};

static const struct command_line command_line = {
	.name = "why",
	.summary = "follow the threads' waits to their causes",
	.synopsis = "[OPTION]...",
	.about =
		"Say what the threads of a wall recording or the history lost time to. Each wait\n"
		"is passed on to what its lock's holder or its waker was doing meanwhile. Waits for\n"
		"work are left out, unless --reason asks for them. The filters select those who waited.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl record --wall --pid 1234 && thprofctl why\n"
		    "  thprofctl why --thread 'worker-*' --json\n"
		    "  thprofctl why --reason lock,gil\n",
};

static int find_causes(struct view *view)
{
	const struct view_options *options = view->options;
	AUTO_FREE bool *selected = samples_passing(view->profile, options);

	hide_frames(view);
	*(struct causes *)options->analysis =
		causes_find(view, selected, counts_idle_as_lost(options));
	return 0;
}

static void request_release(struct request *request)
{
	view_options_release(&request->view);
	causes_release(&request->causes);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.view = { .analyse = find_causes,
			  .analysis = &request.causes,
			  .analysed_by = "why" },
		.min_percent = DEFAULT_MIN_PERCENT,
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;

	CLEANUP(view_freep) struct view *view = view_open(&request.view);

	if (!view)
		return EXIT_FAILURE;
	if (request.json)
		why_print_json(view, &request.causes, request.top ?: SIZE_MAX);
	else
		why_print_text(view, &request.causes, request.top ?: DEFAULT_TOP,
			       request.min_percent);
	return EXIT_SUCCESS;
}

const struct command command_why = { &command_line, run };
