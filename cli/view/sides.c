#include "cli/view/sides.h"

#include <string.h>

#include "cli/sources/history/when.h"
#include "lib/base/io.h"

#define COMMAND "diff"

static const char *spell_time(struct sides *sides, int number, u64 time_ns)
{
	snprintf(sides->times[number], sizeof(sides->times[number]), "@%llu.%09llu",
		 time_ns / NS_PER_SEC, time_ns % NS_PER_SEC);
	return sides->times[number];
}

/* "10m" means another moment each time it is read, and the two ranges are to meet exactly. */
static void join_ranges(struct sides *sides, bool is_one_input)
{
	struct history_options *before = &sides->options[0].history;
	struct history_options *after = &sides->options[1].history;
	struct time_range range;
	struct error error;

	if (when_parse_range(after->since, after->until, clock_ns(CLOCK_REALTIME), &range, &error) <
	    0)
		return;

	u64 length_ns = range.until_ns - MIN(range.since_ns, range.until_ns);

	after->since = spell_time(sides, 0, range.since_ns);
	after->until = spell_time(sides, 1, range.until_ns);
	if (is_one_input) {
		before->since = after->since;
		before->until = after->until;
	}
	before->until = before->until ?: after->since;
	if (!before->since)
		before->since =
			spell_time(sides, 2, range.since_ns - MIN(length_ns, range.since_ns));
}

static void take_file(struct view_options *side, const char *path)
{
	side->input = path;
	side->history = (struct history_options){ .role = side->history.role };
}

/* Returns whether both sides are parts of one file, or of one range of the history. */
static bool choose_parts(struct sides *sides, int file_count)
{
	struct view_options *before = &sides->options[0], *after = &sides->options[1];
	bool has_own_part = sides->before_from || sides->before_to;
	bool names_one = !sides->before_since && file_count + !!after->history.since == 1;
	bool is_one_input = names_one && (after->from || has_own_part);

	if (has_own_part || names_one) {
		before->from = sides->before_from;
		before->to = sides->before_to;
	}
	/* One side begins where the other ends, unless they are told otherwise. */
	if (is_one_input) {
		before->to = before->to ?: after->from;
		after->from = after->from ?: sides->before_to;
	}
	return is_one_input;
}

int sides_choose(struct sides *sides, const struct view_options *shared, char **paths, int count)
{
	struct view_options *before = &sides->options[0], *after = &sides->options[1];
	bool has_ranges = shared->history.since && !count;

	*before = *after = *shared;
	before->history.since = sides->before_since;
	before->history.until = sides->before_until;
	before->history.role = "BEFORE";
	if (sides->before_until && !sides->before_since)
		return usage_error(COMMAND, "--before-until needs --before-since");
	if ((!sides->before_since || shared->history.since || shared->history.until) &&
	    view_check_source(COMMAND, after))
		return EXIT_USAGE;

	bool is_one_input = choose_parts(sides, count), is_one_file = is_one_input && count;

	if (shared->input ||
	    (!has_ranges && !is_one_file && count != !sides->before_since + !shared->history.since))
		return usage_error(
			COMMAND,
			"name two profiles, BEFORE and AFTER, without -i; --before-since stands for the first, and --since for the second; one file with --from is compared with what precedes that time");
	if ((count == 2 || is_one_file) && !strcmp(paths[0], "-") && !strcmp(paths[count - 1], "-"))
		return usage_error(COMMAND, "only one of the profiles can be standard input");
	if (has_ranges)
		join_ranges(sides, is_one_input);
	if (!before->history.since)
		take_file(before, paths[0]);
	if (!after->history.since)
		take_file(after, paths[count - 1]);
	return view_check_source(COMMAND, before);
}
