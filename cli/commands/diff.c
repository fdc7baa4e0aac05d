#include "cli/tables/diff.h"

#include <math.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/formats/folded.h"
#include "cli/formats/formats.h"
#include "cli/formats/svg.h"
#include "cli/print/label.h"
#include "cli/print/output.h"
#include "cli/view/joined.h"
#include "cli/view/namesakes.h"
#include "cli/view/sides.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define DEFAULT_TOP 20

enum form {
	FORM_TABLE,
	FORM_JSON,
	/* These write stacks. */
	FORM_FOLDED,
	FORM_SVG,
	FORM_HTML,
};

enum {
	SORT_SELF,
	SORT_TOTAL,
};

struct request {
	struct view_options view;
	struct diff diff;
	enum form form;
	enum scaling scaling;
	int sort;
	const char *output;
	struct sides sides;
};

#define FORM(kind) INTO(struct request, form, option_constant), .constant = (kind), .one_of = "form"

static const struct option_spec command_options[] = {
	{ "before-since", "WHEN", "take BEFORE from the history, from this time",
	  INTO(struct request, sides.before_since, option_text), .complete = COMPLETE_TIME },
	{ "before-until", "WHEN", "and up to this time (default: --since, or now)",
	  INTO(struct request, sides.before_until, option_text), .complete = COMPLETE_TIME },
	EDGE_OPTION(struct request, sides.before_from, "before-from",
		    "BEFORE begins at this time; --from and --to are then for AFTER only"),
	EDGE_OPTION(struct request, sides.before_to, "before-to",
		    "and ends at this time (default: its end, or in one input --from)"),
	{ "scale", "HOW",
	  "scale BEFORE to AFTER's duration, to its total, or none (default: none for two runs of a command, or duration)",
	  INTO(struct request, scaling, option_choice), CHOICES("duration", "total", "none"),
	  .constant = SCALE_DURATION },
	TOP_OPTION(struct request, diff.top,
		   "the first N rows; 0 for all (default: 20, in JSON all)"),
	{ "sort", "KEY", "by the change in self (the default) or total time",
	  INTO(struct request, sort, option_choice), CHOICES("self", "total") },
	{ "json", NULL, "write the table as JSON", FORM(FORM_JSON) },
	{ "folded", NULL, "write folded lines with two counts", FORM(FORM_FOLDED) },
	{ "svg", NULL, "draw a differential flame graph", FORM(FORM_SVG) },
	{ "html", NULL, "write a page with both flame graphs and the table", FORM(FORM_HTML) },
	{ "output", "FILE", "for --folded, --svg and --html: write there, not to stdout",
	  INTO(struct request, output, option_text), .letter = 'o', .complete = COMPLETE_FILE },
	{},
};

static const struct command_line command_line = {
	.name = "diff",
	.summary = "compare two profiles",
	.synopsis = "[OPTION]... BEFORE AFTER",
	.about =
		"Compare two profiles, with their threads matched by pool. A range of the history\n"
		"may stand for either file: --since is for AFTER. With nothing else, BEFORE is\n"
		"then as long a range that ends where AFTER begins. To compare two parts of one\n"
		"file or range, name it once and give --from.\n",
	SECTIONS({ "Options", command_options, 0 },
		 { "View", view_shared_options, offsetof(struct request, view) },
		 /* To refuse it in better words. */
		 { NULL, view_input_options, offsetof(struct request, view) }),
	.operands = OPERANDS_FILES,
	.examples = "  thprofctl diff thprof.data.old thprof.data\n"
		    "  thprofctl diff --svg -o change.svg before.data after.data\n"
		    "  thprofctl diff --html -o change.html before.data after.data\n"
		    "  thprofctl diff --scale total old.folded new.folded\n"
		    "  thprofctl diff --since 03:10 --until 03:15    # against 03:05 to 03:10\n"
		    "  thprofctl diff --from 5s thprof.data          # against its first 5 s\n"
		    "  thprofctl diff --unit-name nginx --since 10m good.data\n",
	.released = VIEW_RELEASED "top output sort scale before-since before-until json folded svg",
};

/* See target_describe(). */
static bool is_run_of_command(const struct view *view)
{
	return !view_is_part(view) &&
	       text_starts_with(profile_string(view->profile, view->profile->target), "command ");
}

static enum scaling default_scaling(struct diff *diff)
{
	/* A run that takes longer has lost time, which scaling to equal durations would hide. */
	if (is_run_of_command(diff->before) && is_run_of_command(diff->after)) {
		diff->why_unscaled = "both are runs of a command";
		return SCALE_NONE;
	}
	if (view_duration(diff->before) && view_duration(diff->after))
		return SCALE_DURATION;
	log_info("an input has no duration, so nothing is scaled; --scale total compares shares");
	return SCALE_NONE;
}

static int choose_scale(struct diff *diff, enum scaling scaling)
{
	double before = (double)view_duration(diff->before),
	       after = (double)view_duration(diff->after);

	diff->scale = 1;
	diff->scaling = scaling ?: default_scaling(diff);
	if (diff->scaling == SCALE_NONE)
		return 0;
	if (diff->scaling == SCALE_TOTAL) {
		before = view_cost(diff->before, diff->before->total);
		after = view_cost(diff->after, diff->after->total);
	}
	if (before > 0 && after > 0) {
		diff->scale = MIN(after / before, 0x1p63);
		return 0;
	}
	if (diff->scaling == SCALE_DURATION)
		return log_error(
			-1,
			"an input has no duration to scale by; use --scale total or --scale none");
	diff->scaling = SCALE_NONE;
	diff->why_unscaled = "one side is empty";
	return 0;
}

/* Folded text has no place for this that all its readers skip. */
static void log_scaling(const struct diff *diff, const char *description)
{
	u64 before = diff->before->profile->period_ns, after = diff->after->profile->period_ns;

	AUTO_FREE char *ranges = diff_describe_ranges(diff);

	if (ranges)
		log_info("%s", ranges);
	log_info("%s", description);
	if (diff->after->timed && before && after && before != after)
		log_info(
			"BEFORE's %s samples of %s each are counted as samples of %s, like AFTER's",
			number_count(diff->before->total.count).text,
			number_time((double)before).text, number_time((double)after).text);
}

/* Some readers take whole counts only. Each remainder is carried on, so the total stays right. */
static void round_scaled(double *figures, u32 count)
{
	double carry = 0;

	for (u32 id = 0; id < count; id++) {
		if (figures[id] == 0)
			continue;
		carry += figures[id];
		figures[id] = MAX(floor(carry + 0.5), 0);
		carry -= figures[id];
	}
}

static int write_stacks(const struct request *request)
{
	const struct diff *diff = &request->diff;
	bool folded = request->form == FORM_FOLDED, whole = !diff->after->divisor;
	CLEANUP(tree_freep) struct tree *tree = tree_new(folded ? folded_spell : label_printable);
	AUTO_OUTPUT struct output output = {};

	tree_add(tree, diff->before);

	u32 count = tree->nodes.count;
	AUTO_FREE double *before = xcalloc(count, sizeof(*before));

	for (u32 id = 0; id < count; id++) {
		struct weight *self = &tree_node(tree, id)->self,
			      scaled = diff_rescale(diff, *self);

		before[id] =
			folded ? view_value(diff->after, scaled) : view_cost(diff->after, scaled);
		whole &= self->count == floor(self->count);
		*self = (struct weight){};
	}
	if (folded && whole)
		round_scaled(before, count);
	tree_add(tree, diff->after);
	before = xreallocarray(before, tree->nodes.count, sizeof(*before));
	memset(before + count, 0, (tree->nodes.count - count) * sizeof(*before));

	AUTO_FREE char *description = diff_describe(diff, ". ");
	int r = output_open(&output, request->output, false);

	if (r < 0)
		return r;
	if (folded) {
		log_scaling(diff, description);
		folded_write(output.file, tree, diff->after, before);
	} else {
		svg_write_diff(output.file, tree, diff->after, before, description);
	}
	return output_commit(&output);
}

static int write_page(const struct request *request)
{
	const struct diff *diff = &request->diff;
	struct weight one = { view_figure(diff->after, 1), view_figure(diff->after, 1) };
	struct weight scaled = diff_rescale(diff, one);
	CLEANUP(view_freep)
	struct view *joined = view_join((const struct view *[]){ diff->before, diff->after },
					(double[]){ scaled.count, one.count }, diff->merges_groups);

	if (!joined)
		return -1;

	AUTO_FREE char *before = diff_side_title(diff->before),
		       *after = diff_side_title(diff->after);
	AUTO_FREE char *title = xasprintf("%s → %s", before, after);
	const struct view_options *options = diff->after->options;
	bool has_idle = profile_is_wall(diff->after->profile) && !options->active &&
			!options->reasons && !options->states;
	AUTO_FREE char *totals = diff_describe(diff, ". ");
	AUTO_FREE char *description = xasprintf(
		"%s%s", totals,
		has_idle ? ". This includes the waits for work; diff --active leaves them out."
			 : "");
	struct export_diff facts = { title, description, { scaled.ns, one.ns } };

	return export_run(&format_html, &(struct export_job){ .view = joined, .diff = &facts },
			  request->output, false);
}

static bool has_threads(const struct view *view)
{
	return view->profile->threads.count > 1;
}

static int compare(struct request *request, const struct view_options *options)
{
	const struct view_options *sides = request->sides.options;
	struct diff *diff = &request->diff;

	if (options->normalize_function && request->scaling != SCALE_DEFAULT)
		return usage_error("diff",
				   "--normalize by a function sets the scale; leave out --scale");
	for (int i = 0; i < 2; i++)
		if (sides[i].input && output_spare_input(request->output, sides[i].input) < 0)
			return EXIT_FAILURE;

	CLEANUP(view_freep) struct view *before = view_open(&sides[0]);
	CLEANUP(view_freep) struct view *after = before ? view_open(&sides[1]) : NULL;

	if (!after)
		return EXIT_FAILURE;
	if (profile_is_memory(before->profile) != profile_is_memory(after->profile))
		return log_error(
			EXIT_FAILURE,
			"only %s is a recording of memory, and bytes cannot be compared with time or counts; record both with --memory, or neither",
			profile_is_memory(before->profile) ? "BEFORE" : "AFTER");
	if (options->period_ns && before->has_own_times && after->has_own_times)
		log_warning("--period is ignored, since both inputs have times of their own");
	diff->merges_groups = has_threads(before) != has_threads(after) && before->groups.count &&
			      after->groups.count;
	if (diff->merges_groups)
		log_warning(
			"only one input has threads, so %s",
			request->form == FORM_FOLDED || request->form == FORM_SVG
				? "stacks match only if the other's begin with the same labels; --by chooses those"
				: "all are compared as one; \"export --json\" keeps them");
	if (options->ignores_titles && profile_has_titles(before->profile) &&
	    profile_has_titles(after->profile))
		log_info("processes are matched by name; --titles matches them by title");
	if (before->timed != after->timed)
		log_warning(
			"only one input has times, so counts are compared; --period gives the other its times");
	before->timed = after->timed = before->timed && after->timed;
	find_namesakes((struct profile *[]){ before->profile, after->profile }, 2);
	diff->before = before;
	diff->after = after;
	if (profile_is_wall(before->profile) != profile_is_wall(after->profile) &&
	    options->states != 1U << STATE_RUNNING)
		log_warning("only one input has waits; --state running compares like with like");
	if (options->normalize_function) {
		/* Each side is then for one of its own calls. */
		diff->scaling = SCALE_CALLS;
		diff->scale = after->divisor / before->divisor;
		before->divisor = after->divisor;
	} else if (choose_scale(diff, request->scaling) < 0) {
		return EXIT_FAILURE;
	}
	if (request->form == FORM_HTML)
		return write_page(request) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (request->form > FORM_JSON)
		return write_stacks(request) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	diff->json = request->form == FORM_JSON;
	diff->top = diff->top ?: (diff->json ? SIZE_MAX : DEFAULT_TOP);
	diff_print_table(diff);
	return EXIT_SUCCESS;
}

static void request_release(struct request *request)
{
	view_options_release(&request->view);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.view = { .has_grouping = true,
			  .grouping = GROUP_POOL,
			  .merges_same_names = true,
			  .shares_period = true },
		.sort = NOT_GIVEN,
	};
	int status = options_parse(&command_line, &request, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	/* A changed flag, or a server's state, would make a process another one. */
	request.view.ignores_titles = !request.view.expects_titles;
	request.diff.by_total = request.sort == SORT_TOTAL;
	request.view.stack_use = request.form > FORM_JSON ? USES_TREE : USES_TOTALS;
	if (sides_choose(&request.sides, &request.view, argv + optind, argc - optind))
		return EXIT_USAGE;
	if (request.view.grouping == GROUP_THREAD && optind < argc)
		return usage_error(
			"diff",
			"thread ids differ between runs, so use --by name, pool or process");
	if (request.form > FORM_JSON && (request.diff.top || request.sort != NOT_GIVEN))
		return usage_error("diff", "--top and --sort apply only to the table");
	if (request.form <= FORM_JSON && request.output)
		return usage_error("diff", "-o applies only to --folded, --svg and --html");
	return compare(&request, &request.view);
}

const struct command command_diff = { &command_line, run };
