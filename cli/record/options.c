#include "cli/record/options.h"

#include <string.h>

#include "lib/base/parse.h"

#define DEFAULT_RATE 199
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

enum {
	OPTION_PER_THREAD = TARGET_OPTIONS_END,
	OPTION_WALL,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_COUNT,
	OPTION_SOCKET
};

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "duration", required_argument, NULL, 'd' },
	{ "frequency", required_argument, NULL, 'F' },
	{ "output", required_argument, NULL, 'o' },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "wall", no_argument, NULL, OPTION_WALL },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "since", required_argument, NULL, OPTION_SINCE },
	{ "until", required_argument, NULL, OPTION_UNTIL },
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static int apply_option(struct record_options *options, int option, const char *command)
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
	case OPTION_PER_THREAD:
		options->per_thread = true;
		return -1;
	case OPTION_WALL:
		options->wall = true;
		return -1;
	case OPTION_COUNT:
		VECTOR_PUSH(&options->globs, optarg);
		return optarg[0] ? -1 : usage_error(command, "--count needs a function's name");
	case OPTION_SOCKET:
		options->socket = options->history.socket = optarg;
		return -1;
	case OPTION_SINCE:
		options->history.since = optarg;
		return -1;
	case OPTION_UNTIL:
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
		status = apply_option(options, option, argv[0]);
	if (status < 0 && (options->history.since || options->history.until))
		return check_history(options, argc, argv);
	options->rate = options->rate ?: DEFAULT_RATE;
	if (status < 0)
		status = target_take_command(&options->target, argc, argv);
	if (options->duration_ns == UINT64_MAX)
		options->duration_ns = options->target.command ? 0 : DEFAULT_DURATION_NS;
	if (status < 0 && options->target.command && strcmp(options->output, "-") == 0)
		return usage_error(argv[0],
				   "-o - cannot go with a command, which keeps standard output");
	return status;
}

void record_options_release(struct record_options *options)
{
	target_options_release(&options->target);
	free(options->globs.items);
}
