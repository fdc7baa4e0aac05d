#include "cli/top/options.h"

#include <errno.h>

#include "cli/sources/client/connection.h"
#include "cli/view/options.h"
#include "lib/base/parse.h"

#define DEFAULT_SPAN_NS (3 * NS_PER_SEC)
#define DEFAULT_ROWS 20

static int take_span(UNUSED const struct option_spec *option, void *field, const char *value,
		     UNUSED struct error *error)
{
	u64 *ns = field;

	return parse_duration(value, ns) < 0 || (*ns && *ns < NS_PER_SEC) ? -EINVAL : 0;
}

#define TOP(member, parser) INTO(struct top_options, member, parser)

static const struct option_spec replay_options[] = {
	{ "input", "FILE",
	  "a recording; - is stdin. --pid, --tid, --name and --container narrow it",
	  TOP(input, option_text), .letter = 'i', .complete = COMPLETE_FILE },
	{ "since", "WHEN",
	  "the daemon's history, from a time such as 10m or 03:12; a target narrows it",
	  TOP(record.history.since, option_text), .complete = COMPLETE_TIME },
	{ "until", "WHEN", "and up to this time (default: now)",
	  TOP(record.history.until, option_text), .complete = COMPLETE_TIME },
	RANGE_OPTIONS(struct top_options),
	{},
};

/* A row is a set of whole threads. */
static const char *const row_names[] = {
	[GROUP_PROCESS] = "process", [GROUP_THREAD] = "thread", [GROUP_NAME] = "name",
	[GROUP_POOL] = "pool",	     [GROUP_UNIT] = "unit",	NULL,
};

static const struct option_spec command_options[] = {
	DURATION_OPTION(struct top_options, record.duration_ns,
			"stop sampling after this long (default: never)"),
	FREQUENCY_OPTION(struct top_options, record.rate),
	{ "wall", NULL, "also the time that threads are blocked, and on what",
	  TOP(record.wall, option_flag) },
	TITLES_OPTION(struct top_options, record.titles),
	{ "span", "TIME",
	  "what the figures cover, from 1s to 1m (default 3s); in a replay any length, or 0 for all of it",
	  TOP(span_ns, take_span), .takes = "a time of 1s or more" },
	{ "by", "GROUP", "a row for each thread (default), name, pool, process or unit",
	  TOP(model.grouping, option_choice), .choices = row_names },
	{ "sort", "COLUMN",
	  "cpu (default), runqueue, switches, blocked, minute, function, name, process, tid or pid",
	  TOP(order.field, option_choice), .choices = field_names },
	{ "filter", "TEXT", "only rows with this in a name, an id or the hottest function",
	  TOP(order.filter, option_buffer) },
	{ "user-only", NULL, "leave out kernel frames; their time goes to the caller",
	  TOP(model.user_only, option_flag) },
	{ "output", "DIR", "where the key s saves recordings (default: here)",
	  TOP(record.output, option_text), .letter = 'o', .flags = OPTION_NOT_EMPTY,
	  .complete = COMPLETE_DIRECTORY },
	{ "plain", NULL, "print tables even on a terminal", TOP(plain, option_flag) },
	TOP_OPTION(struct top_options, rows, "the rows of such a table (default 20); 0 for all"),
	SOCKET_OPTION(struct top_options, record.socket),
	{},
};

const struct command_line top_command_line = {
	.name = "top",
	.summary = "watch the threads live, or replay a recording",
	.synopsis = "[OPTION]... [TARGET]",
	.about =
		"Watch each thread's CPU time, its wait for a CPU and its hottest function. Enter opens\n"
		"a thread's functions and call tree, and ? lists all keys. Off a terminal, it prints a\n"
		"table for each span. With no target it shows all that you may see.\n",
	SECTIONS(TARGET_SECTIONS(struct top_options, record.target),
		 { "Or replay", replay_options, 0 }, { "Options", command_options, 0 }),
	.operands = OPERANDS_COMMAND,
	.notes = TARGET_COMMAND_NOTE,
	.examples = "  thprofctl top --pid 1234\n"
		    "  thprofctl top --unit-name nginx --wall --by pool\n"
		    "  thprofctl top --by process -- make -j8\n"
		    "  thprofctl top --since 03:10 --until 03:15\n"
		    "  thprofctl top --span 10s -d 1h > threads.log\n",
	.released = TARGET_RELEASED "input since until duration frequency wall span by sort "
				    "filter user-only output plain top socket help",
};

static int check_replay(const struct top_options *options, int argc, char **argv)
{
	const struct record_options *record = &options->record;
	int target = record->target.option;

	if (options->input && record->history.since)
		return usage_error(argv[0], "give either -i or --since");
	if (optind < argc || record->duration_ns || record->rate ||
	    (record->wall && options->input))
		return usage_error(
			argv[0],
			"a replay shows what is already recorded, so it takes no -d, -F%s or command",
			options->input ? ", --wall" : "");
	if (options->input && (target == TARGET_OPTION_CGROUP || target == TARGET_OPTION_UNIT))
		return usage_error(
			argv[0],
			"--cgroup and --unit-name do not select from a recording; narrow it with --pid, --tid, --name or --container");
	return target_check_recorded(&record->target, argv[0]);
}

static int check_live(struct top_options *options, int argc, char **argv)
{
	if (options->from || options->to)
		return usage_error(argv[0], "--from and --to cut a replay, and need -i or --since");

	struct target_options *target = &options->record.target;

	if (!options->span_ns || options->span_ns > MINUTE_NS)
		return usage_error(argv[0],
				   "only a replay takes a --span of 0, or of more than 1m");
	if (options->order.field == FIELD_BLOCKED && !options->record.wall)
		return usage_error(argv[0], "--sort blocked needs --wall");
	options->record.rate = options->record.rate ?: RECORD_DEFAULT_RATE;
	if (target->option || target->children || optind < argc)
		return target_take_command(target, argc, argv);
	/* Others are refused --all, but a name matches all that they may see. */
	target->option = geteuid() == 0 ? TARGET_OPTION_ALL : TARGET_OPTION_NAME;
	target->text = geteuid() == 0 ? NULL : "*";
	return OPTIONS_OK;
}

int top_options_parse(struct top_options *options, int argc, char **argv)
{
	*options = (struct top_options){
		.model.grouping = GROUP_THREAD,
		.order.field = FIELD_CPU,
		.span_ns = DEFAULT_SPAN_NS,
		.rows = DEFAULT_ROWS,
	};

	int status = options_parse(&top_command_line, options, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	options->record.history.socket = options->record.socket;
	if (history_check(&options->record.history, argv[0]))
		return EXIT_USAGE;
	return top_replays(options) ? check_replay(options, argc, argv)
				    : check_live(options, argc, argv);
}

void top_options_release(struct top_options *options)
{
	record_options_release(&options->record);
}
