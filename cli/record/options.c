#include "cli/record/options.h"

#include <string.h>

#include "lib/base/parse.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SEC)
#define DEFAULT_OUTPUT "thprof.data"

static const char help[] =
	"Usage: thprofctl record TARGET [OPTION]...\n"
	"Sample the stacks of a target's threads, and write them to a file.\n"
	"\n" TARGET_HELP "\n"
	"Options:\n"
	"  -d, --duration TIME   such as 30, 500ms or 2m; 0 for no limit\n"
	"                        (default: 10 s, or until the command exits)\n"
	"  -F, --frequency HZ    samples per second of CPU time (default 199)\n"
	"  -o, --output FILE     default ./" DEFAULT_OUTPUT
	"; the one before is kept as FILE.old;\n"
	"                        - is standard output\n"
	"  --wall                also the time that threads wait, for a CPU or for anything else\n"
	"  --count GLOB          count each thread's calls of these functions, exactly; repeatable\n"
	"  --per-thread          group by thread unless an export says otherwise\n"
	"  --socket PATH         the daemon's socket (or THPROF_SOCKET)\n"
	"  --since WHEN          do not sample, but save the daemon's history from a time such as\n"
	"                        10m, 03:12 or yesterday 14:00; the target may be left out\n"
	"  --until WHEN          and up to this time (default: now)\n"
	"\n"
	"It also ends on Ctrl-C, and when its targets are gone. With no daemon running, root\n"
	"gets a private one.\n"
	"\n"
	"Examples:\n"
	"  thprofctl record --pid 1234 --per-thread\n"
	"  thprofctl record --unit-name nginx -d 1m -o nginx.data\n"
	"  thprofctl record --name 'php-fpm*' -F 999\n"
	"  thprofctl record --pid 1234 --wall --count 'handle_*'\n"
	"  thprofctl record --since 03:10 --until 03:15 -o spike.data\n"
	"  thprofctl record -- make -j8\n";

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "duration", required_argument, NULL, 'd' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "output", required_argument, NULL, 'o' },
	{ "per-thread", no_argument, NULL, RECORD_OPTION_PER_THREAD },
	{ "wall", no_argument, NULL, RECORD_OPTION_WALL },
	{ "count", required_argument, NULL, RECORD_OPTION_COUNT },
	{ "since", required_argument, NULL, RECORD_OPTION_SINCE },
	{ "until", required_argument, NULL, RECORD_OPTION_UNTIL },
	{ "socket", required_argument, NULL, RECORD_OPTION_SOCKET },
	{ "help", no_argument, NULL, 'h' },
	{},
};

int record_apply_option(struct record_options *options, int option, const char *command)
{
	switch (option) {
	case 'd':
		if (parse_duration(optarg, &options->duration_ns) < 0)
			return usage_error(command,
					   "-d takes a time such as 30, 500ms or 2m, not \"%s\"",
					   optarg);
		return -1;
	case 'F':
		if (parse_number(optarg, 1, INT64_MAX, &options->rate) < 0)
			return usage_error(
				command,
				"-F takes a whole number of samples per second, not \"%s\"",
				optarg);
		return -1;
	case 'o':
		options->output = optarg;
		return optarg[0] ? -1 : usage_error(command, "-o needs a file's name");
	case RECORD_OPTION_PER_THREAD:
		options->per_thread = true;
		return -1;
	case RECORD_OPTION_WALL:
		options->wall = true;
		return -1;
	case RECORD_OPTION_COUNT:
		VECTOR_PUSH(&options->globs, optarg);
		return optarg[0] ? -1 : usage_error(command, "--count needs a function's name");
	case RECORD_OPTION_SOCKET:
		options->socket = options->history.socket = optarg;
		return -1;
	case RECORD_OPTION_SINCE:
		options->history.since = optarg;
		return -1;
	case RECORD_OPTION_UNTIL:
		options->history.until = optarg;
		return -1;
	case 'h':
		fputs(help, stdout);
		return EXIT_SUCCESS;
	case '?':
		return EXIT_USAGE;
	default:
		return target_apply_option(&options->target, option, command);
	}
}

static int check_history(const struct record_options *options, int argc, char **argv)
{
	if (history_check(&options->history, argv[0]))
		return EXIT_USAGE;
	if (optind < argc || options->duration_ns != UINT64_MAX || options->rate || options->wall ||
	    options->globs.count)
		return usage_error(
			argv[0],
			"--since saves what is already recorded, so it takes no -d, -F, --wall, --count or command");
	return -1;
}

int record_options_parse(struct record_options *options, int argc, char **argv)
{
	int option, status = -1;

	*options = (struct record_options){
		.output = DEFAULT_OUTPUT,
		.duration_ns = UINT64_MAX,
	};
	while (status < 0 && (option = next_option(argc, argv, "+d:F:o:h", long_options)) != -1)
		status = record_apply_option(options, option, argv[0]);
	if (status < 0 && (options->history.since || options->history.until))
		return check_history(options, argc, argv);
	options->rate = options->rate ?: RECORD_DEFAULT_RATE;
	if (status < 0)
		status = target_take_command(&options->target, argc, argv);
	if (options->duration_ns == UINT64_MAX)
		options->duration_ns = options->target.command ? 0 : DEFAULT_DURATION_NS;
	if (status < 0 && options->target.command && strcmp(options->output, "-") == 0)
		return usage_error(argv[0],
				   "-o - cannot go with a command, which keeps standard output");
	return status;
}

json_t *record_request(const struct record_options *options)
{
	AUTO_FREE char *description = target_describe(&options->target);

	return json_pack("{s:s, s:o, s:o, s:I, s:I, s:b, s:s}", "request", "record", "target",
			 target_to_json(&options->target), "description", message_text(description),
			 "rate", (json_int_t)options->rate, "duration_ns",
			 (json_int_t)options->duration_ns, "wall", options->wall, "grouping",
			 options->per_thread ? "thread" : "process");
}

struct history_options record_history_options(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	struct history_options history = options->history;

	history.per_thread = options->per_thread;
	history.name = target->option == TARGET_OPTION_NAME ? target->text : NULL;
	history.cgroup = target->option == TARGET_OPTION_CGROUP ? target->text : NULL;
	history.unit = target->option == TARGET_OPTION_UNIT ? target->text : NULL;
	history.pids = history.tids = target->ids.items;
	history.pid_count = target->option == TARGET_OPTION_PID ? target->ids.count : 0;
	history.tid_count = target->option == TARGET_OPTION_TID ? target->ids.count : 0;
	return history;
}

void record_options_release(struct record_options *options)
{
	target_options_release(&options->target);
	free(options->globs.items);
}
