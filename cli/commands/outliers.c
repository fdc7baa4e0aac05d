#include "cli/analysis/outliers.h"

#include <string.h>

#include "cli/commands/commands.h"
#include "cli/tables/cells.h"
#include "lib/base/log.h"

#define DEFAULT_TOP 20

struct request {
	struct view_options view;
	bool json;
	size_t top;
};

static const struct column columns[] = {
	GROUP_COLUMNS,
	{ .heading = "THREAD" },
	{ .key = "start_routine" },
	{ .key = "measure", .heading = "TIME", .drop_order = 3 },
	{ .key = "share", .heading = "SHARE", .type = COLUMN_SHARE },
	{ .key = "peer_share", .heading = "IN PEERS", .type = COLUMN_SHARE },
	{ .key = "peers", .heading = "PEERS", .type = COLUMN_COUNT, .drop_order = 5 },
	{ .key = "samples", .heading = "SAMPLES", .type = COLUMN_COUNT, .drop_order = 4 },
	{ .key = "thread_samples", .type = COLUMN_COUNT },
	{ .key = "excess_samples", .type = COLUMN_COUNT },
	{ .key = "excess_ns", .heading = "EXCESS", .type = COLUMN_VALUE },
	{ .key = "p_value", .heading = "P", .type = COLUMN_PROBABILITY },
	FUNCTION_COLUMNS,
};

static void put_finding(struct table *table, const struct view *view, const struct outlier *finding)
{
	const struct profile *profile = view->profile;
	const struct view_group *group = &view->groups.items[finding->group];
	u32 routine = profile_function(profile, finding->routine)->name;

	put_group_cells(table, view, group);
	table_text(table, profile_string(profile, group->thread_label));
	table_text(table, finding->routine ? profile_string(profile, routine) : NULL);
	table_text(table, finding->is_total ? "total" : "self");
	table_number(table, finding->samples / finding->thread_samples);
	table_number(table, finding->peer_share);
	table_number(table, finding->peers);
	table_number(table, view_figure(view, finding->samples));
	table_number(table, view_figure(view, finding->thread_samples));
	table_number(table, view_figure(view, finding->excess));
	table_number(table, time_cell(view, finding->excess_value));
	table_number(table, finding->p_value);
	put_function_cells(table, view, finding->function);
}

static void print_outliers(const struct view *view, const struct request *request)
{
	bool one_set = outliers_one_set(view->options);
	struct outliers outliers = find_outliers(view, one_set);
	struct column headed[ARRAY_SIZE(columns)];
	struct table table = TABLE_OF(headed, request->json);
	size_t count = outliers.findings.count;
	size_t top = request->top ?: (request->json ? SIZE_MAX : DEFAULT_TOP);

	table.in_bytes = profile_is_memory(view->profile);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		headed[i] = columns[i];
		if (table.in_bytes && strcmp(columns[i].heading ?: "", "TIME") == 0)
			headed[i].heading = "BYTES";
	}
	if (!outliers.threads)
		log_info(
			"nothing to compare: no two threads %s have %d samples each; record for longer%s",
			one_set ? "that were selected" : "with the same start routine",
			OUTLIER_MIN_SAMPLES, one_set ? "" : ", or name the peers with --thread");
	else if (!request->json)
		print_line("Compared %u threads in %u set%s of peers: %s", outliers.threads,
			   outliers.sets, outliers.sets == 1 ? "" : "s",
			   count ? "these functions stand out." : "no function stands out.");
	for (size_t i = 0; i < MIN(count, top); i++)
		put_finding(&table, view, &outliers.findings.items[i]);
	table_finish(&table);
	if (!request->json && count > top)
		print_line("(%zu more; --top 0 lists all)", count - top);
	free(outliers.findings.items);
}

static const struct option_spec command_options[] = {
	TOP_OPTION(struct request, top, "the first N; 0 for all (default: 20, in JSON all)"),
	JSON_OPTION(struct request, json),
	{},
};

static const struct command_line command_line = {
	.name = "outliers",
	.summary = "find what one thread does that its peers do not",
	.synopsis = "[OPTION]...",
	.about =
		"List the functions that take a significantly greater share of one thread than\n"
		"of its peers: the threads of one pool and start routine, or all that --thread or\n"
		"--tid selects. Of a wall recording, only the running time is compared.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl outliers\n"
		    "  thprofctl outliers --thread 'worker-*' --json\n",
	.released = VIEW_RELEASED "top json",
};

static void request_release(struct request *request)
{
	view_options_release(&request->view);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.view = { .grouping = GROUP_THREAD, .count_stacks = true },
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if (request.view.grouping != GROUP_THREAD)
		return usage_error(
			"outliers",
			"single threads are compared, so --by %s does not apply; --thread selects the peers",
			grouping_name(request.view.grouping));
	/* One long wait is one observation, but would pass for thousands. */
	if (request.view.states & ~(1U << STATE_RUNNING))
		return usage_error(
			"outliers",
			"only running time can be tested, since waits are not independent samples; \"thprofctl threads\" compares the waits");
	request.view.states = 1U << STATE_RUNNING;
	request.view.has_grouping = true;

	CLEANUP(view_freep) struct view *view = view_open(&request.view);

	if (!view)
		return EXIT_FAILURE;
	print_outliers(view, &request);
	return EXIT_SUCCESS;
}

const struct command command_outliers = { &command_line, run };
