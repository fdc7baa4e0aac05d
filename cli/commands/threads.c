#include <string.h>

#include "cli/commands/commands.h"
#include "cli/sources/target/unit_names.h"
#include "cli/tables/cells.h"
#include "cli/view/activity.h"
#include "cli/view/graph.h"
#include "cli/view/groups.h"
#include "cli/view/names.h"
#include "cli/view/titles.h"
#include "cli/view/waits.h"

struct request {
	struct view_options view;
	bool json;
};

#define ACTIVITY_COLUMNS                                                                           \
	{ "samples", "SAMPLES", COLUMN_COUNT, 3, false },                                          \
		{ "share", "SHARE", COLUMN_SHARE, 0, false },                                      \
		{ .key = "sampled_ns", .type = COLUMN_VALUE },                                     \
		{ .heading = "GROWN", .type = COLUMN_BYTES },                                      \
		{ "cpu_ns", "CPU", COLUMN_TIME, 0, false },                                        \
		{ "runqueue_ns", "RUNQUEUE", COLUMN_TIME, 1, false },                              \
		{ "voluntary_switches", "VOL", COLUMN_COUNT, 4, false },                           \
	{                                                                                          \
		"involuntary_switches", "INVOL", COLUMN_COUNT, 5, false                            \
	}

#define WAIT_COLUMNS                                                                               \
	{ "running_ns", "RUNNING", COLUMN_TIME, 0, false },                                        \
		{ "runnable_ns", "RUNNABLE", COLUMN_TIME, 0, false },                              \
		{ "blocked_ns", "BLOCKED", COLUMN_TIME, 0, false },                                \
		{ "unknown_ns", "UNKNOWN", COLUMN_TIME, 0, false }, { .key = "wait_reason" },      \
		{ .key = "wait_reason_share", .type = COLUMN_SHARE },                              \
	{                                                                                          \
		.heading = "WAITS FOR"                                                             \
	}

#define HOTTEST_COLUMNS                                                                            \
	{ .key = "hottest_function" }, { .key = "hottest_share", .type = COLUMN_SHARE },           \
		{ .key = "own_function" }, { .key = "own_share", .type = COLUMN_SHARE },           \
	{                                                                                          \
		.heading = "HOTTEST FUNCTION"                                                      \
	}

static const struct column thread_columns[] = {
	{ .key = "tid", .heading = "TID", .type = COLUMN_COUNT },
	{ .key = "name" },
	{ .key = "name_share", .type = COLUMN_SHARE },
	{ .heading = "NAME" },
	{ .key = "pid", .heading = "PID", .type = COLUMN_COUNT, .drop_order = 6 },
	{ .key = "process", .heading = "PROCESS", .drop_order = 2 },
	{ .key = "title" },
	{ .heading = "TITLE", .type = COLUMN_TITLE },
	{ .key = "unit" },
	{ .key = "pool" },
	{ .key = "pool_imbalance", .type = COLUMN_RATIO },
	ACTIVITY_COLUMNS,
	WAIT_COLUMNS,
	HOTTEST_COLUMNS,
};

#define GROUP_LABEL_COLUMN 3

static const struct column group_columns[] = {
	{ .key = "tid", .type = COLUMN_COUNT },
	{ .key = "name", .heading = "NAME" },
	{ .key = "pid", .type = COLUMN_COUNT },
	{ .key = "process", .heading = "PROCESS", .type = COLUMN_TITLE },
	{ .key = "unit" },
	{ .key = "threads", .heading = "THREADS", .type = COLUMN_COUNT },
	ACTIVITY_COLUMNS,
	WAIT_COLUMNS,
	{ .key = "imbalance", .heading = "IMBALANCE", .type = COLUMN_RATIO },
	{ .key = "busiest_tid", .heading = "BUSIEST", .type = COLUMN_COUNT, .drop_order = 2 },
	HOTTEST_COLUMNS,
};

static const struct column pool_columns[] = {
	{ .heading = "POOL" },
	{ .heading = "PROCESS", .type = COLUMN_TITLE, .drop_order = 1 },
	{ .heading = "THREADS", .type = COLUMN_COUNT },
	{ .heading = "SHARE", .type = COLUMN_SHARE },
	{ .heading = "LEAST CPU", .type = COLUMN_TIME },
	{ .heading = "MOST CPU", .type = COLUMN_TIME },
	{ .heading = "LEAST", .type = COLUMN_BYTES },
	{ .heading = "MOST", .type = COLUMN_BYTES },
	{ .heading = "IMBALANCE", .type = COLUMN_RATIO },
	{ .heading = "BUSIEST", .type = COLUMN_COUNT },
};

/* The busiest thread against the mean: 1 is even, and N is one of N threads doing everything. */
static double imbalance(const struct activity *activity)
{
	if (activity->threads < 2 || activity->load <= 0)
		return NO_NUMBER;
	return activity->most_load * activity->threads / activity->load;
}

static double usage_cell(const struct view *view, const struct activity *activity, double value)
{
	return activity->has_usage ? view_figure(view, value) : NO_NUMBER;
}

static void put_waits(struct table *table, const struct view *view, const struct wall_split *split)
{
	int reason = split_main_reason(view, split);
	const char *name = reason < 0 ? NULL : reason_name(reason);
	double share = name ? view_share(view, split->reasons[reason], split->states[STATE_BLOCKED])
			    : NO_NUMBER;
	AUTO_FREE char *text = name ? xasprintf("%3.0f%% %s", 100 * share, name) : NULL;

	for (u32 state = 0; state < THREAD_STATES; state++)
		table_number(table, table->json || split_shows(view, split, state)
					    ? split_figure(view, split, state)
					    : NO_NUMBER);
	table_text(table, name);
	table_number(table, share);
	table_text(table, text);
}

/* Where there is no accounting by the kernel, as for a CPU, the samples tell the CPU time. */
static double cpu_cell(const struct view *view, const struct view_group *group,
		       const struct activity *activity)
{
	const struct profile *profile = view->profile;

	if ((!profile->usage.count || view->groups_by_set) && profile->start_ns &&
	    profile->value_type == VALUE_CPU)
		return time_cell(view, group->total.ns);
	/* The history has none for a thread that has not run, nor for the idle task. */
	if (!activity->has_usage && profile_counter_sum(profile, COUNTER_SWEPT))
		return time_cell(view, profile_is_wall(profile)
					       ? activity->split.states[STATE_RUNNING].ns
					       : group->total.ns);
	return usage_cell(view, activity, activity->cpu_ns);
}

static void put_activity(struct table *table, const struct view *view,
			 const struct view_group *group, const struct activity *activity)
{
	/* The split says the same and more, and people have no room for both. */
	bool has_split = profile_is_wall(view->profile) && view->timed && !view->options->states;
	double shown = has_split && !table->json ? NO_NUMBER : 1;
	bool is_memory = table->in_bytes = profile_is_memory(view->profile);
	double scheduling = is_memory && !table->json ? NO_NUMBER : 1;

	table_number(table, view_figure(view, group->total.count));
	table_number(table, shown * view_share(view, group->total, view->total));
	table_number(table, time_cell(view, group->total.ns));
	table_number(table, is_memory ? time_cell(view, group->total.ns) : NO_NUMBER);
	table_number(table, shown * cpu_cell(view, group, activity));
	table_number(table, shown * scheduling * usage_cell(view, activity, activity->runqueue_ns));
	table_number(table, scheduling * usage_cell(view, activity, activity->voluntary));
	table_number(table, scheduling * usage_cell(view, activity, activity->involuntary));
	put_waits(table, view, &activity->split);
}

/* The second counts a wait under the program's function, where the first has the C library's. */
struct graphs {
	struct graph *plain, *own;
};

/* Puts a function's name and share, and returns both in words; to be freed. */
static char *put_function(struct table *table, struct graph *graph, const struct view_group *group)
{
	const struct profile *profile = graph->view->profile;

	if (weight_is_zero(group->total)) {
		table_text(table, NULL);
		table_number(table, NO_NUMBER);
		return NULL;
	}
	graph_fill(graph, group, 1);

	u32 function = graph_hottest(graph);
	double share = view_share(graph->view, graph->nodes[function].self, group->total);
	AUTO_FREE char *label = function_label(profile, function);

	table_text(table, profile_string(profile, profile_function(profile, function)->name));
	table_number(table, share);
	return xasprintf("%3.0f%% %s", 100 * share, label);
}

static void put_hottest(struct table *table, struct graphs graphs, const struct view_group *group)
{
	free(put_function(table, graphs.plain, group));

	AUTO_FREE char *text = put_function(table, graphs.own, group);

	table_text(table, text);
}

static const char *group_string(const struct view *view, u32 label)
{
	return label ? profile_string(view->profile, label) : NULL;
}

static void print_groups(const struct view *view, struct graphs graphs, bool json)
{
	AUTO_FREE struct activity *activities = measure_groups(view);
	struct column columns[ARRAY_SIZE(group_columns)];

	memcpy(columns, group_columns, sizeof(columns));
	if (view->grouping == GROUP_CPU)
		columns[GROUP_LABEL_COLUMN].heading = "GROUP";
	if (view->grouping == GROUP_UNIT)
		columns[GROUP_LABEL_COLUMN].heading = "UNIT";

	struct table table = TABLE_OF(columns, json);

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];
		const struct activity *activity = &activities[i];

		table_number(&table, activity->threads == 1 ? activity->busiest_tid : NO_NUMBER);
		table_text(&table, group_string(view, group->thread_label));
		table_number(&table, activity->pid ? activity->pid : NO_NUMBER);
		table_text(&table, group_string(view, group->process_label) ?: NAME_UNKNOWN_THREAD);
		table_text(&table, view->grouping == GROUP_UNIT
					   ? group_string(view, group->process_label)
					   : NULL);
		table_number(&table, activity->threads);
		put_activity(&table, view, group, activity);
		table_number(&table, imbalance(activity));
		table_number(&table, activity->load > 0 ? activity->busiest_tid : NO_NUMBER);
		put_hottest(&table, graphs, group);
	}
	table_finish(&table);
}

static void put_loads(struct table *table, const struct view *view, const struct activity *pool)
{
	bool is_memory = profile_is_memory(view->profile);

	table_number(table, is_memory ? NO_NUMBER : usage_cell(view, pool, pool->least_load));
	table_number(table, is_memory ? NO_NUMBER : usage_cell(view, pool, pool->most_load));
	table_number(table, is_memory ? view_figure(view, pool->least_load) : NO_NUMBER);
	table_number(table, is_memory ? view_figure(view, pool->most_load) : NO_NUMBER);
}

/* Fills in the table of pools, and returns the imbalance of each profile_thread's pool. */
static double *measure_pools(struct view *view, struct table *table)
{
	view_regroup(view, GROUP_POOL);

	AUTO_FREE struct activity *pools = measure_groups(view);
	double *imbalances = xcalloc(view->profile->threads.count, sizeof(*imbalances));

	for (u32 id = 0; id < view->profile->threads.count; id++)
		if (view->threads[id].selected &&
		    (view->threads[id].latest == id ||
		     !view->threads[view->threads[id].latest].selected))
			imbalances[view->threads[id].latest] =
				imbalance(&pools[view->threads[id].group]);
	for (size_t i = 0; table && i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];

		if (isnan(imbalance(&pools[i])))
			continue;
		table_text(table, group_string(view, group->thread_label));
		table_text(table, group_string(view, group->process_label));
		table_number(table, pools[i].threads);
		table_number(table, view_share(view, group->total, view->total));
		put_loads(table, view, &pools[i]);
		table_number(table, imbalance(&pools[i]));
		table_number(table, pools[i].busiest_tid);
	}
	return imbalances;
}

/* What a real thread was called before. */
struct past_names {
	u32 longest;  /* a profile_thread, or 0 */
	double share; /* of all of them */
};

static struct past_names *find_past_names(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct past_names *all = xcalloc(profile->threads.count, sizeof(*all));

	for (u32 id = 1; id < profile->threads.count; id++) {
		const struct view_thread *thread = &view->threads[id];
		struct past_names *past = &all[thread->latest];

		if (profile_thread(profile, id)->name ==
		    profile_thread(profile, thread->latest)->name)
			continue;
		past->share += thread->life_share;
		if (!past->longest || thread->life_share > view->threads[past->longest].life_share)
			past->longest = id;
	}
	return all;
}

static void put_name(struct table *table, const struct view *view, const char *name,
		     struct past_names past)
{
	const char *longest =
		profile_string(view->profile, profile_thread(view->profile, past.longest)->name);
	double share = MAX(1 - past.share, 0),
	       longest_share = view->threads[past.longest].life_share;
	AUTO_FREE char *text =
		past.share < LASTING_NAME_SHARE
			? NULL
			: xasprintf("%s %.0f%%, %s %.0f%%%s", name, 100 * share, longest,
				    100 * longest_share,
				    past.share - longest_share < LASTING_NAME_SHARE ? "" : ", ...");

	table_text(table, name);
	table_number(table, share);
	table_text(table, text ?: name);
}

/* The title takes the place of the process's name, for people. */
static void put_process(struct table *table, const struct view *view, u32 id)
{
	const struct profile_thread *thread = profile_thread(view->profile, id);
	const char *title = group_string(view, view->threads[id].main_title);
	AUTO_FREE char *unit =
		table->json ? unit_name_of(profile_string(view->profile, thread->cgroup)) : NULL;

	table_text(table,
		   title && !table->json ? NULL : profile_string(view->profile, thread->process));
	table_text(table, title);
	table_text(table, title ? shown_process(view, id) : NULL);
	table_text(table, unit);
}

static void print_threads(struct view *view, struct graphs graphs, bool json)
{
	struct table table = TABLE_OF(thread_columns, json), pools = TABLE_OF(pool_columns, false);
	AUTO_FREE double *imbalances = measure_pools(view, json ? NULL : &pools);

	view_regroup(view, GROUP_THREAD);

	AUTO_FREE struct activity *activities = measure_groups(view);
	AUTO_FREE struct past_names *past = find_past_names(view);

	for (size_t i = 0; i < view->groups.count; i++) {
		const struct view_group *group = &view->groups.items[i];
		const struct profile_thread *thread = profile_thread(view->profile, group->thread);
		const char *name = profile_string(view->profile, thread->name);
		AUTO_FREE char *pool = pool_name(name);

		table_number(&table, thread->tid);
		put_name(&table, view, group->thread ? name : NAME_UNKNOWN_THREAD,
			 past[group->thread]);
		table_number(&table, thread->pid);
		put_process(&table, view, group->thread);
		table_text(&table, pool);
		table_number(&table, imbalances[group->thread]);
		put_activity(&table, view, group, &activities[i]);
		put_hottest(&table, graphs, group);
	}
	table_finish(&table);
	if (pools.filled)
		putchar('\n');
	table_finish(&pools);
}

static const struct option_spec command_options[] = {
	JSON_OPTION(struct request, json),
	{},
};

static const struct command_line command_line = {
	.name = "threads",
	.summary = "list each thread with its CPU time, waits and hottest function",
	.synopsis = "[OPTION]...",
	.about = "List each thread with its samples, the kernel's account of its time, and its\n"
		 "hottest function; then the pools. With --by, a row is a group of threads.\n"
		 "A wall recording adds the time running, runnable and blocked, and what a thread\n"
		 "mostly waits for. In a memory recording, shares and imbalances are of bytes.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl threads\n"
		    "  thprofctl threads --by pool\n"
		    "  thprofctl threads --focus 'malloc*' --json\n",
	.released = VIEW_RELEASED "json",
};

static void request_release(struct request *request)
{
	view_options_release(&request->view);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.view = { .naming = NAMING_LASTING,
			  .stack_use = USES_OUTLINES,
			  .leads_with_work = true,
			  .history.only_totals = true },
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;

	CLEANUP(view_freep) struct view *view = view_open(&request.view);

	if (!view)
		return EXIT_FAILURE;
	if (view->lost_usage)
		log_info(
			"the kernel's accounting was read too seldom for this range, so CPU time is that of the samples, and run-queue time and switches are left out");

	CLEANUP(graph_freep) struct graph *plain = graph_for_table(view, NULL);
	CLEANUP(graph_freep) struct graph *own = graph_for_program(view);
	struct graphs graphs = { plain, own };

	if (request.view.has_grouping && request.view.grouping != GROUP_THREAD)
		print_groups(view, graphs, request.json);
	else
		print_threads(view, graphs, request.json);
	return EXIT_SUCCESS;
}

const struct command command_threads = { &command_line, run };
