#include "cli/record/options.h"

#include <string.h>

#include "cli/sources/client/connection.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SEC)
#define DEFAULT_OUTPUT "thprof.data"

#define RECORD(member, parser) INTO(struct record_options, member, parser)

static const struct option_spec command_options[] = {
	DURATION_OPTION(
		struct record_options, duration_ns,
		"such as 30, 500ms or 2m; 0 for no limit (default: 10 s, or until the command exits)"),
	FREQUENCY_OPTION(struct record_options, rate),
	{ "output", "FILE",
	  "default ./" DEFAULT_OUTPUT "; the one before is kept as FILE.old; - is standard output",
	  RECORD(output, option_text), .letter = 'o', .flags = OPTION_NOT_EMPTY,
	  .complete = COMPLETE_FILE },
	{ "wall", NULL, "also the time that threads wait, for a CPU or for anything else",
	  RECORD(wall, option_flag) },
	{ "memory", NULL, "not time, but the bytes by which threads make resident memory grow",
	  RECORD(memory, option_flag) },
	{ "count", "GLOB", "count each thread's calls of these functions, exactly; may be repeated",
	  RECORD(globs, option_texts), .flags = OPTION_REPEATS | OPTION_NOT_EMPTY },
	TITLES_OPTION(struct record_options, titles),
	{ "per-thread", NULL, "group by thread unless an export says otherwise",
	  RECORD(per_thread, option_flag) },
	SOCKET_OPTION(struct record_options, socket),
	{ "since", "WHEN",
	  "do not sample, but save the daemon's history from a time such as 10m, 03:12 or yesterday 14:00; the target may be left out",
	  RECORD(history.since, option_text), .complete = COMPLETE_TIME },
	{ "until", "WHEN", "and up to this time (default: now)", RECORD(history.until, option_text),
	  .complete = COMPLETE_TIME },
	{},
};

const struct command_line record_command_line = {
	.name = "record",
	.summary = "sample processes, threads, a service or a command",
	.synopsis = "TARGET [OPTION]...",
	.about = "Sample the stacks of a target's threads, and write them to a file.\n",
	SECTIONS(TARGET_SECTIONS(struct record_options, target), { "Options", command_options, 0 }),
	.operands = OPERANDS_COMMAND,
	.notes = TARGET_COMMAND_NOTE
	"A recording also ends on Ctrl-C, and when its targets are gone. With no daemon\n"
	"running, root gets a private one.\n",
	.examples = "  thprofctl record --pid 1234 --per-thread\n"
		    "  thprofctl record --pid 812 --children --titles\n"
		    "  thprofctl record --unit-name nginx -d 1m -o nginx.data\n"
		    "  thprofctl record --name 'php-fpm*' -F 999\n"
		    "  thprofctl record --pid 1234 --wall --count 'handle_*'\n"
		    "  thprofctl record --pid 1234 --memory -d 5m\n"
		    "  thprofctl record --since 03:10 --until 03:15 -o spike.data\n"
		    "  thprofctl record -- make -j8\n",
	.released = TARGET_RELEASED
	"duration frequency output per-thread wall count since until socket help",
};

static int check_history(const struct record_options *options, int argc, char **argv)
{
	if (history_check(&options->history, argv[0]))
		return EXIT_USAGE;
	if (optind < argc || options->duration_ns != UINT64_MAX || options->rate ||
	    options->globs.count)
		return usage_error(
			argv[0],
			"--since saves what is already recorded, so it takes no -d, -F, --count or command");
	return target_check_recorded(&options->target, argv[0]);
}

static int check_memory(const struct record_options *options, const char *command)
{
	if (options->history.since || options->history.until)
		return usage_error(
			command, "the history has no memory samples, so --memory takes no --since");
	if (options->wall || options->globs.count)
		return usage_error(
			command,
			"--memory cannot go with %s; make two recordings, which may run at once",
			options->wall ? "--wall" : "--count");
	if (options->rate)
		log_warning("-F is ignored, since --memory samples by bytes and not by time");
	return OPTIONS_OK;
}

int record_options_parse(struct record_options *options, int argc, char **argv)
{
	*options = (struct record_options){
		.output = DEFAULT_OUTPUT,
		.duration_ns = UINT64_MAX,
	};

	int status = options_parse(&record_command_line, options, argc, argv);

	options->history.socket = options->socket;
	if (status == OPTIONS_OK && options->memory)
		status = check_memory(options, argv[0]);
	if (status == OPTIONS_OK && (options->history.since || options->history.until))
		return check_history(options, argc, argv);
	options->rate = options->rate ?: RECORD_DEFAULT_RATE;
	if (status == OPTIONS_OK)
		status = target_take_command(&options->target, argc, argv);
	if (options->duration_ns == UINT64_MAX)
		options->duration_ns = options->target.command ? 0 : DEFAULT_DURATION_NS;
	if (status == OPTIONS_OK && options->target.command && strcmp(options->output, "-") == 0)
		return usage_error(argv[0],
				   "-o - cannot go with a command, which keeps standard output");
	return status;
}

enum value_type record_value_type(const struct record_options *options)
{
	if (options->memory)
		return VALUE_MEMORY;
	return options->wall ? VALUE_WALL : VALUE_CPU;
}

json_t *record_request(const struct record_options *options)
{
	AUTO_FREE char *description = target_describe(&options->target);

	return json_pack("{s:s, s:o, s:o, s:I, s:I, s:b, s:b, s:b, s:s, s:s}", "request", "record",
			 "target", target_to_json(&options->target), "description",
			 message_text(description), "rate", (json_int_t)options->rate,
			 "duration_ns", (json_int_t)options->duration_ns, "wall", options->wall,
			 "holders", true, "titles", options->titles, "grouping",
			 options->per_thread ? "thread" : "process", "value",
			 value_table[record_value_type(options)].name);
}

bool record_was_granted(const struct record_options *options, const json_t *reply)
{
	const json_t *granted = json_object_get(reply, "granted");
	const char *value = value_table[record_value_type(options)].name;

	/* The first release does not say, and takes memory for CPU time. */
	if (!granted)
		return !options->memory;
	return strcmp(message_string(granted, "value"), value) == 0 &&
	       (options->memory || message_number(granted, "rate") == options->rate) &&
	       json_is_true(json_object_get(granted, "count")) == (options->globs.count > 0);
}

struct history_options record_history_options(const struct record_options *options)
{
	const struct target_options *target = &options->target;
	struct history_options history = options->history;

	history.wall = options->wall;
	history.per_thread = options->per_thread;
	history.name = target->option == TARGET_OPTION_NAME ? target->text : NULL;
	history.cgroup = target->option == TARGET_OPTION_CGROUP ? target->text : NULL;
	history.unit = target->option == TARGET_OPTION_UNIT ? target->text : NULL;
	history.container = target->container;
	history.titles = options->titles;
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
