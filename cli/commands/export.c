#include <string.h>
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/formats/formats.h"
#include "cli/print/output.h"
#include "lib/base/text.h"

#define DEFAULT_MIN_PERCENT 0.5

enum {
	OPTION_UNIT = VIEW_OPTION_END,
	OPTION_MIN_PERCENT,
	OPTION_FORMAT, /* and one more for each further format */
};

struct request {
	struct view_options view;
	const struct format *format;
	const char *output;
	bool has_unit, has_min_percent;
	double min_percent;
};

static void print_usage(void)
{
	puts("Usage: thprofctl export FORMAT [OPTION]...\n"
	     "Write a profile for another tool.\n\nFormats:");
	for (size_t i = 0; formats[i]; i++)
		printf("      --%-15s %s\n", formats[i]->name, formats[i]->summary);
	puts("\nOptions:\n"
	     "  -o, --output FILE     write there, not to stdout; DIR/ takes a file for each\n"
	     "                        group with --pstats, --callgrind or --dot\n"
	     "      --unit UNIT       count in samples (the default) or ns\n"
	     "      --min-percent P   for --dot: leave out functions below P% (default: 0.5)");
}

static int take_option(void *context, int option, const char *value)
{
	struct request *request = context;

	switch (option) {
	case 'o':
		request->output = value;
		return 0;
	case OPTION_UNIT:
		if (strcmp(value, "ns") != 0 && strcmp(value, "samples") != 0)
			return usage_error("export", "--unit takes samples or ns, not \"%s\"",
					   value);
		request->has_unit = true;
		request->view.unit = strcmp(value, "ns") == 0 ? UNIT_NS : UNIT_SAMPLES;
		return 0;
	case OPTION_MIN_PERCENT:
		request->has_min_percent = true;
		return take_percent("export", value, &request->min_percent);
	default:
		if (request->format && request->format != formats[option - OPTION_FORMAT])
			return usage_error("export", "--%s and --%s are two formats: choose one",
					   request->format->name,
					   formats[option - OPTION_FORMAT]->name);
		request->format = formats[option - OPTION_FORMAT];
		return 0;
	}
}

static struct option *list_options(void)
{
	VECTOR(struct option) list = {};

	VECTOR_PUSH(&list, (struct option){ "output", required_argument, NULL, 'o' });
	VECTOR_PUSH(&list, (struct option){ "unit", required_argument, NULL, OPTION_UNIT });
	VECTOR_PUSH(&list,
		    (struct option){ "min-percent", required_argument, NULL, OPTION_MIN_PERCENT });
	for (int i = 0; formats[i]; i++)
		VECTOR_PUSH(&list, (struct option){ formats[i]->name, no_argument, NULL,
						    OPTION_FORMAT + i });
	VECTOR_PUSH(&list, (struct option){});
	return list.items;
}

/* Refuses the options that the format would ignore, and asks the view for what it needs. */
static int fit_to_format(struct request *request)
{
	unsigned int flags = request->format->flags;
	struct view_options *view = &request->view;
	const char *ignored = NULL;

	if (request->has_unit && !(flags & FORMAT_UNIT))
		ignored = "--unit";
	else if ((view->normalize || view->normalize_function) && !(flags & FORMAT_NORMALIZE))
		ignored = "--normalize";
	else if (request->has_min_percent && !(flags & FORMAT_PRUNE))
		ignored = "--min-percent";
	if (ignored)
		return usage_error("export", "%s does not apply to --%s", ignored,
				   request->format->name);

	if ((flags & FORMAT_PER_THREAD) && !view->has_grouping) {
		view->has_grouping = true;
		view->grouping = GROUP_THREAD;
	}
	view->keep_times = flags & FORMAT_KEEP_TIMES;
	view->naming = flags & FORMAT_EVERY_NAME ? NAMING_EACH : NAMING_DEFAULT;
	view->needs_ns = (flags & FORMAT_NEEDS_NS) || view->unit == UNIT_NS;
	view->lists_calls = flags & FORMAT_CALLS;
	view->whole_counts = flags & FORMAT_WHOLE_COUNTS;
	view->stack_use = flags & FORMAT_TREE ? USES_TREE : USES_STACKS;
	view->max_samples = request->format->max_samples;
	view->max_threads = request->format->max_threads;
	return 0;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return path &&
	       (text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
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

	struct export_job job = { .view = view, .min_percent = request->min_percent };

	return export_run(format, &job, request->output, to_folder) < 0 ? EXIT_FAILURE
									: EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	AUTO_FREE struct option *options = list_options();
	const struct view_command command = {
		.short_options = "o:",
		.options = options,
		.take = take_option,
		.print_usage = print_usage,
		.examples = "  thprofctl export --folded --per-thread > out.folded\n"
			    "  thprofctl export --html -o profile.html\n"
			    "  thprofctl export --svg --thread 'io_*' -o io.svg\n"
			    "  thprofctl export --pstats --per-thread -o stats/\n"
			    "  thprofctl export --pprof -i other.folded -o cpu.pb.gz\n",
	};
	struct request request = { .min_percent = DEFAULT_MIN_PERCENT };
	int status;

	if (view_parse_arguments(&command, &request, argc, argv, &request.view, &status)) {
		if (request.format)
			status = fit_to_format(&request) ?: export(&request);
		else
			status = usage_error("export", "name a format, such as --folded");
	}
	view_options_release(&request.view);
	return status;
}

const struct command command_export = {
	.name = "export",
	.summary = "write a profile as folded stacks, a flame graph, pprof and more",
	.run = run,
};
