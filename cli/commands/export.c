#include <sys/stat.h>

#include "cli/analysis/followed_stacks.h"
#include "cli/analysis/wait_parts.h"
#include "cli/commands/commands.h"
#include "cli/formats/formats.h"
#include "cli/print/output.h"
#include "cli/sources/symbols/late_names.h"
#include "lib/base/text.h"
#include "lib/profile/incidents.h"

#define DEFAULT_MIN_PERCENT 0.5

struct request {
	struct view_options view;
	const struct format *format;
	const char *output;
	int unit; /* enum unit */
	bool follow_waits;
	double min_percent;
	struct wait_parts waits;
};

static const struct option_spec command_options[] = {
	{ "output", "FILE",
	  "write there, not to stdout; DIR/ takes a file for each group with --pstats, --callgrind or --dot",
	  INTO(struct request, output, option_text), .letter = 'o', .complete = COMPLETE_FILE },
	{ "unit", "UNIT",
	  "count in samples (the default) or ns; of --memory in bytes (the default) or samples",
	  INTO(struct request, unit, option_choice), CHOICES("samples", "ns", "bytes"),
	  .constant = UNIT_SAMPLES },
	{ "follow-waits", NULL, "of --wall: continue the stack of a wait into that of its cause",
	  INTO(struct request, follow_waits, option_flag) },
	MIN_PERCENT_OPTION(struct request, min_percent,
			   "for --dot: leave out functions below P% (default: 0.5)"),
	{},
};

static const struct command_line command_line = {
	.name = "export",
	.summary = "write a profile as folded stacks, a flame graph, pprof and more",
	.synopsis = "FORMAT [OPTION]...",
	.about = "Write a profile for another tool.\n",
	SECTIONS({ "Formats", format_options, offsetof(struct request, format) },
		 { "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operand_hint = VIEW_OPERAND_HINT,
	.examples = "  thprofctl export --folded --per-thread > out.folded\n"
		    "  thprofctl export --html -o profile.html\n"
		    "  thprofctl export --svg --thread 'io_*' -o io.svg\n"
		    "  thprofctl export --pstats --per-thread -o stats/\n"
		    "  thprofctl export --pprof -i other.folded -o cpu.pb.gz\n",
	.released = VIEW_RELEASED "output unit min-percent "
				  "folded svg html tsv json pstats dot pprof speedscope callgrind",
};

/* Refuses the options that the format would ignore, and asks the view for what it needs. */
static int fit_to_format(struct request *request)
{
	unsigned int flags = request->format->flags;
	struct view_options *view = &request->view;
	const char *ignored = NULL;

	/* Every format counts a memory profile in bytes. */
	if (request->unit && request->unit != UNIT_BYTES && !(flags & FORMAT_UNIT))
		ignored = "--unit";
	else if ((view->normalize || view->normalize_function) && !(flags & FORMAT_NORMALIZE))
		ignored = "--normalize";
	else if (request->min_percent != NOT_GIVEN && !(flags & FORMAT_PRUNE))
		ignored = "--min-percent";
	if (ignored)
		return usage_error("export", "%s does not apply to --%s", ignored,
				   request->format->name);

	view->unit = request->unit;
	if (request->min_percent == NOT_GIVEN)
		request->min_percent = DEFAULT_MIN_PERCENT;
	if ((flags & FORMAT_PER_THREAD) && !view->has_grouping) {
		view->has_grouping = true;
		view->grouping = GROUP_THREAD;
	}
	if (request->follow_waits) {
		view->analyse = follow_stacks;
		view->analysed_by = "--follow-waits";
	} else if (flags & FORMAT_EXPLAINS) {
		view->annotate = wait_parts_find;
		view->analysis = &request->waits;
	}
	view->keep_times = flags & FORMAT_KEEP_TIMES;
	view->naming = flags & FORMAT_EVERY_NAME ? NAMING_EACH : NAMING_DEFAULT;
	view->needs_ns = (flags & FORMAT_NEEDS_NS) || view->unit == UNIT_NS;
	view->lists_calls = flags & FORMAT_CALLS;
	view->waits_in_callers = flags & FORMAT_WAITS_IN_CALLERS;
	view->whole_counts = flags & FORMAT_WHOLE_COUNTS;
	view->stack_use = flags & FORMAT_TREE ? USES_TREE : USES_STACKS;
	view->max_samples = request->format->max_samples;
	view->max_threads = request->format->max_threads;
	view->thinned_samples = request->format->thinned_samples;
	return 0;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return path &&
	       (text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

/* Those of a view of the history, or NULL. The export is worth having without them. */
static struct profile *fetch_incidents(const struct view *view)
{
	struct history_options history = view->options->history;

	if (!history.since || !profile_counter_sum(view->profile, COUNTER_SWEPT))
		return NULL;

	CLEANUP(profile_freep) struct profile *incidents = profile_new();

	history.only_incidents = true;
	late_names_attach(incidents);
	if (history_fetch(&history, incidents, NULL, NULL) < 0)
		return NULL;
	incidents_settle(incidents);
	return TAKE_PTR(incidents);
}

static int export(const struct request *request)
{
	const struct format *format = request->format;
	bool to_folder = names_folder(request->output);

	if (to_folder && !format->extension)
		return usage_error("export", "--%s writes one file, but %s names a folder",
				   format->name, request->output);
	if (!request->view.history.since &&
	    output_spare_input(request->output, request->view.input ?: VIEW_DEFAULT_INPUT) < 0)
		return EXIT_FAILURE;

	CLEANUP(view_freep) struct view *view = view_open(&request->view);

	if (!view)
		return EXIT_FAILURE;

	CLEANUP(profile_freep)
	struct profile *incidents = format->flags & FORMAT_EXPLAINS ? fetch_incidents(view) : NULL;
	struct export_job job = {
		.view = view,
		.min_percent = request->min_percent,
		.waits = request->waits.first ? &request->waits : NULL,
		.incidents = incidents,
	};

	return export_run(format, &job, request->output, to_folder) < 0 ? EXIT_FAILURE
									: EXIT_SUCCESS;
}

static void request_release(struct request *request)
{
	view_options_release(&request->view);
	wait_parts_release(&request->waits);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.min_percent = NOT_GIVEN,
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if (!request.format)
		return usage_error("export", "name a format, such as --folded");
	return fit_to_format(&request) ?: export(&request);
}

const struct command command_export = { &command_line, run };
