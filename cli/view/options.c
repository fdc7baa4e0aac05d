#include "cli/view/options.h"

#include <errno.h>
#include <string.h>

#include "cli/print/number.h"
#include "cli/sources/client/connection.h"
#include "cli/view/waits.h"
#include "lib/base/log.h"
#include "lib/base/parse.h"

#define NORMALIZE_MIN 1e-9
#define NORMALIZE_MAX 1e15

void view_options_release(struct view_options *options)
{
	free(options->pids.items);
	free(options->tids.items);
	free(options->threads.items);
	free(options->titles.items);
	free(options->focus.items);
	free(options->exclude.items);
	free(options->cpus.items);
}

static int take_ids(const struct option_spec *option, void *ids, const char *value,
		    UNUSED struct error *error)
{
	AUTO_FREE char *copy = xstrdup(value);

	for (char *rest = copy; rest;) {
		u64 id;

		if (parse_number(strsep(&rest, ","), option->min, INT32_MAX, &id) < 0)
			return -EINVAL;
		VECTOR_PUSH((id_list *)ids, id);
	}
	return 0;
}

/* No function's name begins as a number does, so a mistyped number is not taken for one. */
static int take_divisor(UNUSED const struct option_spec *option, void *field, const char *value,
			UNUSED struct error *error)
{
	struct view_options *options = field;

	options->normalize = 0;
	options->normalize_function = strchr("0123456789.+-", value[0]) ? NULL : value;
	if (options->normalize_function ||
	    (number_parse(value, &options->normalize) && options->normalize >= NORMALIZE_MIN &&
	     options->normalize <= NORMALIZE_MAX))
		return 0;
	return -EINVAL;
}

static int take_grouping(UNUSED const struct option_spec *option, void *field, const char *value,
			 UNUSED struct error *error)
{
	struct view_options *options = field;

	options->has_grouping = true;
	return grouping_parse(value ?: "thread", &options->grouping);
}

int option_percent(UNUSED const struct option_spec *option, void *field, const char *value,
		   UNUSED struct error *error)
{
	double *percent = field;

	return number_parse(value, percent) && *percent <= 100 ? 0 : -EINVAL;
}

int option_rows(UNUSED const struct option_spec *option, void *field, const char *value,
		UNUSED struct error *error)
{
	u64 number;

	if (parse_number(value, 0, UINT32_MAX, &number) < 0)
		return -EINVAL;
	*(size_t *)field = number ?: SIZE_MAX;
	return 0;
}

int option_edge(UNUSED const struct option_spec *option, void *field, const char *value,
		UNUSED struct error *error)
{
	*(const char **)field = value;
	return when_is_edge(value) ? 0 : -EINVAL;
}

#define VIEW(member, parser) INTO(struct view_options, member, parser)
#define HISTORY(member) VIEW(history.member, option_text), .flags = OPTION_ONCE | OPTION_NOT_EMPTY
#define IDS(member)                                                                                \
	VIEW(member, take_ids), .min = 1, .flags = OPTION_REPEATS,                                 \
				.takes = "ids such as 812 or 812,815"

const struct option_spec view_input_options[] = {
	{ "input", "FILE",
	  "a recording, thprof's JSON, folded text or the text of \"perf script\"; - is stdin (default: ./thprof.data)",
	  VIEW(input, option_text), .letter = 'i', .complete = COMPLETE_FILE },
	{},
};

const struct option_spec view_shared_options[] = {
	{ "since", "WHEN",
	  "the daemon's history instead, from a time such as 10m, 2h ago, 03:12, yesterday 14:00 or 2026-12-24T03:12:00Z",
	  HISTORY(since), .complete = COMPLETE_TIME },
	{ "until", "WHEN", "and up to this time (default: now)", HISTORY(until),
	  .complete = COMPLETE_TIME },
	{ "name", "GLOB", "of the history, only processes with a matching name", HISTORY(name),
	  .complete = COMPLETE_PROCESS_NAME },
	{ "cgroup", "PATH", "of the history, only this cgroup and those below it", HISTORY(cgroup),
	  .complete = COMPLETE_DIRECTORY },
	{ "unit-name", "UNIT", "of the history, only this systemd unit", HISTORY(unit),
	  .complete = COMPLETE_UNIT },
	CONTAINER_OPTION(struct view_options, history.container,
			 "only the container whose id begins so"),
	{ "wall", NULL, "of the history, the time that threads waited too",
	  VIEW(history.wall, option_flag) },
	SOCKET_OPTION(struct view_options, history.socket),
	{ "period", "TIME", "what one count of folded text stands for, such as 10ms",
	  VIEW(period_ns, option_duration), .min = 1, .takes = "a time such as 10ms" },
	{ "event", "NAME", "of the text of \"perf script\", the samples of this event",
	  VIEW(event, option_text), .flags = OPTION_ONCE | OPTION_NOT_EMPTY },
	RANGE_OPTIONS(struct view_options),
	{ "pid", "P[,P]", "only these processes", IDS(pids), .complete = COMPLETE_RECORDED_PID },
	{ "tid", "T[,T]", "only these threads", IDS(tids), .complete = COMPLETE_RECORDED_TID },
	{ "thread", "GLOB", "only threads with a matching name or title; may be repeated",
	  VIEW(threads, option_texts), .flags = OPTION_REPEATS },
	{ "title", "GLOB", "only the time in which a process had a matching title; may be repeated",
	  VIEW(titles, option_texts), .flags = OPTION_REPEATS },
	{ "titles", NULL, "show the history's titles; of a file, fail unless it has titles",
	  VIEW(expects_titles, option_flag) },
	{ "no-titles", NULL, "leave out a recording's titles, which can hold secrets",
	  VIEW(drops_titles, option_flag) },
	{ "focus", "GLOB", "only stacks with a matching function; may be repeated",
	  VIEW(focus, option_texts), .flags = OPTION_REPEATS },
	{ "exclude", "GLOB", "drop stacks with a matching function; may be repeated",
	  VIEW(exclude, option_texts), .flags = OPTION_REPEATS },
	{ "cpu", "N[,N]", "only the time that threads ran on these CPUs", VIEW(cpus, take_ids),
	  .flags = OPTION_REPEATS, .takes = "numbers of CPUs such as 0 or 2,3" },
	{ "state", "S[,S]", "of --wall: only running, runnable, blocked or unknown time",
	  VIEW(states, option_choice_set), .choices = state_names, .flags = OPTION_REPEATS },
	{ "reason", "R[,R]", "of --wall: only the waits for these, such as lock or disk",
	  VIEW(reasons, option_choice_set), .choices = reason_names, .flags = OPTION_REPEATS },
	{ "active", NULL, "of --wall: drop the waits for work", VIEW(active, option_flag) },
	{ "user-only", NULL, "leave out kernel frames; their time goes to the caller",
	  VIEW(user_only, option_flag) },
	{ "interpreter", NULL, "keep a runtime's own functions among script and Java frames",
	  VIEW(interpreter, option_flag) },
	{ "by", "GROUP", "group by thread, name, pool, process, unit or cpu",
	  PARSED_BY(take_grouping), .choices = grouping_names },
	{ "per-thread", NULL, "the same as --by thread", PARSED_BY(take_grouping) },
	{ "lines", NULL, "add source lines and inlined functions from debug files",
	  VIEW(lines, option_flag) },
	{ "normalize", "N",
	  "divide every figure by N, such as the requests served, or by the calls of a function of that name (record --count)",
	  PARSED_BY(take_divisor), .takes = "a number from 1e-09 to 1e+15 or a function" },
	{ "keep-empty", NULL, "keep threads, stacks and counted functions with a count of 0",
	  VIEW(keep_empty, option_flag) },
	{},
};

int view_check_source(const char *name, const struct view_options *options)
{
	const struct history_options *history = &options->history;

	if (history->since && options->input)
		return usage_error(name, "give either -i or --since");
	if (options->drops_titles && needs_titles(options))
		return usage_error(name, "--no-titles goes with neither --titles nor --title");
	if (!history->since && (history->name || history->cgroup || history->unit))
		return usage_error(
			name,
			"--name, --cgroup and --unit-name select from the history, and need --since");
	return history_check(history, name);
}

int view_parse_arguments(const struct command_line *line, void *request,
			 const struct view_options *view, int argc, char **argv)
{
	int status = options_parse(line, request, argc, argv);

	return status == OPTIONS_OK && view_check_source(line->name, view) ? EXIT_USAGE : status;
}
