#include "cli/top/options.h"

#include <string.h>

#include "lib/base/parse.h"

#define DEFAULT_SPAN_NS (3 * NS_PER_SEC)
#define DEFAULT_ROWS 20

static const char help[] =
	"Usage: thprofctl top [OPTION]... [TARGET]\n"
	"Watch each thread's CPU time, its wait for a CPU and its hottest function. Enter opens\n"
	"a thread's functions and call tree, and ? lists all keys. Off a terminal, it prints a\n"
	"table for each span. With no target it shows all that you may see.\n"
	"\n" TARGET_HELP "\n"
	"Or replay:\n"
	"  -i, --input FILE      a recording; - is stdin. --pid, --tid and --name narrow it\n"
	"  --since WHEN          the daemon's history, from a time such as 10m or 03:12;\n"
	"                        a target narrows it\n"
	"  --until WHEN          and up to this time (default: now)\n"
	"\n"
	"Options:\n"
	"  -d, --duration TIME   stop sampling after this long (default: never)\n"
	"  -F, --frequency HZ    samples per second of CPU time (default 199)\n"
	"  --wall                also the time that threads are blocked, and on what\n"
	"  --span TIME           what the figures cover, from 1s to 1m (default 3s); in a replay\n"
	"                        any length, or 0 for all of it\n"
	"  --by GROUP            a row for each thread (default), name, pool or process\n"
	"  --sort COLUMN         cpu (default), runqueue, switches, blocked, minute, function,\n"
	"                        name, process, tid or pid\n"
	"  --filter TEXT         only rows with this in a name, an id or the hottest function\n"
	"  --user-only           leave out kernel frames; their time goes to the caller\n"
	"  -o, --output FOLDER   where the key s saves recordings (default: here)\n"
	"  --plain               print tables even on a terminal\n"
	"  -n, --top N           the rows of such a table (default 20); 0 for all\n"
	"  --socket PATH         the daemon's socket (or THPROF_SOCKET)\n"
	"\n"
	"Examples:\n"
	"  thprofctl top --pid 1234\n"
	"  thprofctl top --unit-name nginx --wall --by pool\n"
	"  thprofctl top --by process -- make -j8\n"
	"  thprofctl top --since 03:10 --until 03:15\n"
	"  thprofctl top --span 10s -d 1h > threads.log\n";

enum {
	OPTION_SPAN = RECORD_OPTIONS_END,
	OPTION_BY,
	OPTION_SORT,
	OPTION_FILTER,
	OPTION_USER_ONLY,
	OPTION_PLAIN,
};

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "input", required_argument, NULL, 'i' },
	{ "since", required_argument, NULL, RECORD_OPTION_SINCE },
	{ "until", required_argument, NULL, RECORD_OPTION_UNTIL },
	{ "duration", required_argument, NULL, 'd' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "wall", no_argument, NULL, RECORD_OPTION_WALL },
	{ "span", required_argument, NULL, OPTION_SPAN },
	{ "by", required_argument, NULL, OPTION_BY },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "filter", required_argument, NULL, OPTION_FILTER },
	{ "user-only", no_argument, NULL, OPTION_USER_ONLY },
	{ "output", required_argument, NULL, 'o' },
	{ "plain", no_argument, NULL, OPTION_PLAIN },
	{ "top", required_argument, NULL, 'n' },
	{ "socket", required_argument, NULL, RECORD_OPTION_SOCKET },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int apply_option(struct top_options *options, int option, const char *command)
{
	switch (option) {
	case 'i':
		options->input = optarg;
		return -1;
	case 'o':
		options->record.output = optarg;
		return optarg[0] ? -1 : usage_error(command, "-o needs a folder's name");
	case 'n':
		return take_top(command, optarg, &options->rows) ?: -1;
	case OPTION_SPAN:
		if (parse_duration(optarg, &options->span_ns) < 0 ||
		    (options->span_ns && options->span_ns < NS_PER_SEC))
			return usage_error(command, "--span takes a time of 1s or more, not \"%s\"",
					   optarg);
		return -1;
	case OPTION_BY:
		if (grouping_parse(optarg, &options->model.grouping) < 0)
			return usage_error(command,
					   "--by takes thread, name, pool or process, not \"%s\"",
					   optarg);
		return -1;
	case OPTION_SORT:
		if (field_parse(optarg, &options->order.field) < 0)
			return usage_error(command, "--sort takes " SORT_CHOICES ", not \"%s\"",
					   optarg);
		return -1;
	case OPTION_FILTER:
		if (strlen(optarg) >= FILTER_SIZE)
			return usage_error(command, "--filter takes at most %d bytes",
					   FILTER_SIZE - 1);
		snprintf(options->order.filter, FILTER_SIZE, "%s", optarg);
		return -1;
	case OPTION_USER_ONLY:
		options->model.user_only = true;
		return -1;
	case OPTION_PLAIN:
		options->plain = true;
		return -1;
	case 'h':
		fputs(help, stdout);
		return EXIT_SUCCESS;
	default:
		return record_apply_option(&options->record, option, command);
	}
}

static int check_replay(const struct top_options *options, int argc, char **argv)
{
	const struct record_options *record = &options->record;
	int target = record->target.option;

	if (options->input && record->history.since)
		return usage_error(argv[0], "give either -i or --since");
	if (optind < argc || record->duration_ns || record->rate || record->wall)
		return usage_error(
			argv[0],
			"a replay shows what is already recorded, so it takes no -d, -F, --wall or command");
	if (options->input && (target == TARGET_OPTION_CGROUP || target == TARGET_OPTION_UNIT))
		return usage_error(
			argv[0],
			"a recording knows no cgroups or units; narrow it with --pid, --tid or --name");
	return -1;
}

static int check_live(struct top_options *options, int argc, char **argv)
{
	struct target_options *target = &options->record.target;

	if (!options->span_ns || options->span_ns > MINUTE_NS)
		return usage_error(argv[0],
				   "only a replay takes a --span of 0, or of more than 1m");
	if (options->order.field == FIELD_BLOCKED && !options->record.wall)
		return usage_error(argv[0], "--sort blocked needs --wall");
	options->record.rate = options->record.rate ?: RECORD_DEFAULT_RATE;
	if (target->option || optind < argc)
		return target_take_command(target, argc, argv);
	/* Others are refused --all, but a name matches all that they may see. */
	target->option = geteuid() == 0 ? TARGET_OPTION_ALL : TARGET_OPTION_NAME;
	target->text = geteuid() == 0 ? NULL : "*";
	return -1;
}

int top_options_parse(struct top_options *options, int argc, char **argv)
{
	int option, status = -1;

	*options = (struct top_options){
		.model.grouping = GROUP_THREAD,
		.order.field = FIELD_CPU,
		.span_ns = DEFAULT_SPAN_NS,
		.rows = DEFAULT_ROWS,
	};
	while (status < 0 && (option = next_option(argc, argv, "+i:d:F:o:n:h", long_options)) != -1)
		status = apply_option(options, option, argv[0]);
	if (status >= 0)
		return status;
	if (history_check(&options->record.history, argv[0]))
		return EXIT_USAGE;
	return top_replays(options) ? check_replay(options, argc, argv)
				    : check_live(options, argc, argv);
}

void top_options_release(struct top_options *options)
{
	record_options_release(&options->record);
}
