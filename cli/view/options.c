#include "cli/view/options.h"

#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/view/waits.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

#define NORMALIZE_MIN 1e-9
#define NORMALIZE_MAX 1e15

static const struct option shared_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "since", required_argument, NULL, VIEW_OPTION_SINCE },
	{ "until", required_argument, NULL, VIEW_OPTION_UNTIL },
	{ "name", required_argument, NULL, VIEW_OPTION_NAME },
	{ "cgroup", required_argument, NULL, VIEW_OPTION_CGROUP },
	{ "unit-name", required_argument, NULL, VIEW_OPTION_UNIT_NAME },
	{ "socket", required_argument, NULL, VIEW_OPTION_SOCKET },
	{ "period", required_argument, NULL, VIEW_OPTION_PERIOD },
	{ "pid", required_argument, NULL, VIEW_OPTION_PID },
	{ "tid", required_argument, NULL, VIEW_OPTION_TID },
	{ "thread", required_argument, NULL, VIEW_OPTION_THREAD },
	{ "focus", required_argument, NULL, VIEW_OPTION_FOCUS },
	{ "state", required_argument, NULL, VIEW_OPTION_STATE },
	{ "user-only", no_argument, NULL, VIEW_OPTION_USER_ONLY },
	{ "interpreter", no_argument, NULL, VIEW_OPTION_INTERPRETER },
	{ "by", required_argument, NULL, VIEW_OPTION_BY },
	{ "per-thread", no_argument, NULL, VIEW_OPTION_PER_THREAD },
	{ "lines", no_argument, NULL, VIEW_OPTION_LINES },
	{ "normalize", required_argument, NULL, VIEW_OPTION_NORMALIZE },
	{ "keep-empty", no_argument, NULL, VIEW_OPTION_KEEP_EMPTY },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const char input_help[] =
	"  -i, --input FILE      a recording, thprof's JSON or folded text; - is stdin\n"
	"                        (default: ./thprof.data)\n";

static const char history_help[] =
	"      --since WHEN      the daemon's history instead, from a time such as 10m, 2h ago,\n"
	"                        03:12, yesterday 14:00 or 2026-12-24T03:12:00Z\n"
	"      --until WHEN      and up to this time (default: now)\n"
	"      --name GLOB       of the history, only processes with a matching name\n"
	"      --cgroup PATH     of the history, only this cgroup and those below it\n"
	"      --unit-name UNIT  of the history, only this systemd unit\n"
	"      --socket PATH     the daemon's socket (or THPROF_SOCKET)\n";

static const char shared_help[] =
	"      --period TIME     what one count of folded text stands for, such as 10ms\n"
	"      --pid P[,P]       only these processes\n"
	"      --tid T[,T]       only these threads\n"
	"      --thread GLOB     only threads with a matching name; may be repeated\n"
	"      --focus GLOB      only stacks with a matching function; may be repeated\n"
	"      --state S[,S]     of --wall: only running, runnable, blocked or unknown time\n"
	"      --user-only       leave out kernel frames; their time goes to the caller\n"
	"      --interpreter     keep the interpreter's own C functions in Python stacks\n"
	"      --by GROUP        group by thread, name, pool or process\n"
	"      --per-thread      the same as --by thread\n"
	"      --lines           add source lines and inlined functions from debug files\n"
	"      --normalize N     divide every figure by N, such as the requests served, or\n"
	"                        by the calls of a function of that name (record --count)\n"
	"      --keep-empty      keep threads, stacks and counted functions with a count of 0\n";

static const char *const grouping_names[] = {
	[GROUP_PROCESS] = "process",
	[GROUP_THREAD] = "thread",
	[GROUP_NAME] = "name",
	[GROUP_POOL] = "pool",
};

const char *grouping_name(enum grouping grouping)
{
	return grouping_names[grouping];
}

int grouping_parse(const char *name, enum grouping *grouping)
{
	for (size_t i = 0; i < ARRAY_SIZE(grouping_names); i++) {
		if (strcmp(name, grouping_names[i]) == 0) {
			*grouping = i;
			return 0;
		}
	}
	return -EINVAL;
}

void view_options_release(struct view_options *options)
{
	free(options->pids.items);
	free(options->tids.items);
	free(options->threads.items);
	free(options->focus.items);
}

static int take_ids(const char *command, const char *option, const char *value, id_list *ids)
{
	AUTO_FREE char *copy = xstrdup(value);

	for (char *rest = copy; rest;) {
		u64 id;

		if (parse_number(strsep(&rest, ","), 1, INT32_MAX, &id) < 0)
			return usage_error(command,
					   "%s takes ids such as 812 or 812,815, not \"%s\"",
					   option, value);
		VECTOR_PUSH(ids, id);
	}
	return 0;
}

static int take_states(const char *command, const char *value, u32 *states)
{
	AUTO_FREE char *copy = xstrdup(value);

	for (char *rest = copy; rest;) {
		int state = state_parse(strsep(&rest, ","));

		if (state < 0)
			return usage_error(
				command,
				"--state takes running, runnable, blocked or unknown, or several with commas, not \"%s\"",
				value);
		*states |= 1U << state;
	}
	return 0;
}

/* No function's name begins as a number does, so a mistyped number is not taken for one. */
static int take_divisor(const char *command, const char *value, struct view_options *options)
{
	options->normalize = 0;
	options->normalize_function = strchr("0123456789.+-", value[0]) ? NULL : value;
	if (options->normalize_function ||
	    (number_parse(value, &options->normalize) && options->normalize >= NORMALIZE_MIN &&
	     options->normalize <= NORMALIZE_MAX))
		return 0;
	return usage_error(command,
			   "--normalize takes a number from %g to %g or a function, not \"%s\"",
			   NORMALIZE_MIN, NORMALIZE_MAX, value);
}

int take_percent(const char *command, const char *value, double *percent)
{
	if (!number_parse(value, percent) || *percent > 100)
		return usage_error(command,
				   "--min-percent takes a number from 0 to 100, not \"%s\"", value);
	return 0;
}

int take_top(const char *command, const char *value, size_t *top)
{
	u64 number;

	if (parse_number(value, 0, UINT32_MAX, &number) < 0)
		return usage_error(command,
				   "--top takes a number of rows, or 0 for all, not \"%s\"", value);
	*top = number ?: SIZE_MAX;
	return 0;
}

int take_sort(const char *command, const char *value, bool *by_total)
{
	*by_total = strcmp(value, "total") == 0;
	if (!*by_total && strcmp(value, "self") != 0)
		return usage_error(command, "--sort takes self or total, not \"%s\"", value);
	return 0;
}

static int take_once(const char *command, const char *option, const char *value, const char **place)
{
	if (*place || !value[0])
		return usage_error(command, "%s is %s", option, *place ? "given twice" : "empty");
	*place = value;
	return 0;
}

int view_check_source(const char *name, const struct view_options *options)
{
	const struct history_options *history = &options->history;

	if (history->since && options->input)
		return usage_error(name, "give either -i or --since");
	if (!history->since && (history->name || history->cgroup || history->unit))
		return usage_error(
			name,
			"--name, --cgroup and --unit-name select from the history, and need --since");
	return history_check(history, name);
}

static int take_shared(const char *command, int option, const char *value,
		       struct view_options *options)
{
	switch (option) {
	case 'i':
		options->input = value;
		return 0;
	case VIEW_OPTION_SINCE:
		return take_once(command, "--since", value, &options->history.since);
	case VIEW_OPTION_UNTIL:
		return take_once(command, "--until", value, &options->history.until);
	case VIEW_OPTION_NAME:
		return take_once(command, "--name", value, &options->history.name);
	case VIEW_OPTION_CGROUP:
		return take_once(command, "--cgroup", value, &options->history.cgroup);
	case VIEW_OPTION_UNIT_NAME:
		return take_once(command, "--unit-name", value, &options->history.unit);
	case VIEW_OPTION_SOCKET:
		options->history.socket = value;
		return 0;
	case VIEW_OPTION_PERIOD:
		if (parse_duration(value, &options->period_ns) < 0 || !options->period_ns)
			return usage_error(command,
					   "--period takes a time such as 10ms, not \"%s\"", value);
		return 0;
	case VIEW_OPTION_PID:
		return take_ids(command, "--pid", value, &options->pids);
	case VIEW_OPTION_TID:
		return take_ids(command, "--tid", value, &options->tids);
	case VIEW_OPTION_THREAD:
		VECTOR_PUSH(&options->threads, value);
		return 0;
	case VIEW_OPTION_FOCUS:
		VECTOR_PUSH(&options->focus, value);
		return 0;
	case VIEW_OPTION_STATE:
		return take_states(command, value, &options->states);
	case VIEW_OPTION_USER_ONLY:
		options->user_only = true;
		return 0;
	case VIEW_OPTION_INTERPRETER:
		options->interpreter = true;
		return 0;
	case VIEW_OPTION_BY:
	case VIEW_OPTION_PER_THREAD:
		options->has_grouping = true;
		options->grouping = GROUP_THREAD;
		if (option == VIEW_OPTION_BY && grouping_parse(value, &options->grouping) < 0)
			return usage_error(command,
					   "--by takes thread, name, pool or process, not \"%s\"",
					   value);
		return 0;
	case VIEW_OPTION_LINES:
		options->lines = true;
		return 0;
	case VIEW_OPTION_NORMALIZE:
		return take_divisor(command, value, options);
	case VIEW_OPTION_KEEP_EMPTY:
		options->keep_empty = true;
		return 0;
	default:
		return -ENOENT;
	}
}

static struct option *join_options(const struct option *own)
{
	size_t count = 0;

	while (own[count].name)
		count++;

	struct option *all = xcalloc(count + ARRAY_SIZE(shared_options), sizeof(*all));

	memcpy(all, own, count * sizeof(*all));
	memcpy(all + count, shared_options, sizeof(shared_options));
	return all;
}

bool view_parse_arguments(const struct view_command *command, void *context, int argc, char **argv,
			  struct view_options *options, int *status)
{
	AUTO_FREE struct option *all = join_options(command->options);
	AUTO_FREE char *letters = xasprintf("hi:%s", command->short_options ?: "");
	int option;

	*status = EXIT_USAGE;
	while ((option = next_option(argc, argv, letters, all)) != -1) {
		if (option == '?')
			return false;
		if (option == 'h') {
			command->print_usage();
			printf("\nView:\n%s%s%s\nExamples:\n%s",
			       command->takes_files ? "" : input_help, history_help, shared_help,
			       command->examples);
			*status = EXIT_SUCCESS;
			return false;
		}

		int r = take_shared(argv[0], option, optarg, options);

		if (r == -ENOENT)
			r = command->take(context, option, optarg);
		if (r)
			return false;
	}
	if (optind < argc && !command->takes_files) {
		usage_error(argv[0], "unexpected \"%s\": a file to read goes after -i",
			    argv[optind]);
		return false;
	}
	return command->takes_files || view_check_source(argv[0], options) == 0;
}
