#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/formats/formats.h"
#include "cli/print/number.h"
#include "cli/print/output.h"
#include "cli/view/names.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

#define DEFAULT_MIN_PERCENT 0.5
#define MAX_FILE_STEM 160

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
	     "  -o, --output FILE     write there, not to stdout; for --pstats, DIR/ takes\n"
	     "                        a file for each group\n"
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
	else if (view->normalize && !(flags & FORMAT_NORMALIZE))
		ignored = "--normalize";
	else if (request->has_min_percent && !(flags & FORMAT_PRUNE))
		ignored = "--min-percent";
	if (ignored)
		return usage_error("export", "%s does not apply to --%s", ignored,
				   request->format->name);

	view->keep_times = flags & FORMAT_KEEP_TIMES;
	view->every_name = flags & FORMAT_EVERY_NAME;
	view->needs_ns = (flags & FORMAT_NEEDS_NS) || view->unit == UNIT_NS;
	view->whole_counts = flags & FORMAT_WHOLE_COUNTS;
	return 0;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return path &&
	       (text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)));
}

/* A group's label as a file name that is safe anywhere and not yet among `taken`. */
static char *file_stem(const char *label, struct string_pool *taken)
{
	char stem[MAX_FILE_STEM + 1];
	size_t length = 0;

	for (; *label && length < MAX_FILE_STEM; label++) {
		if (isalnum((u8)*label) || *label == '_')
			stem[length++] = *label;
		else if (length && stem[length - 1] != '-')
			stem[length++] = '-';
	}
	length -= length && stem[length - 1] == '-';
	stem[length] = '\0';

	char *name = xstrdup(length ? stem : "unnamed");
	size_t count = taken->strings.count;

	/* No stem has a dot, and no two groups the same number. */
	if (string_pool_intern(taken, name, strlen(name)) < count) {
		free(name);
		name = xasprintf("%s.%zu", length ? stem : "unnamed", count + 1);
		string_pool_intern(taken, name, strlen(name));
	}
	return name;
}

static int write_folder(const struct request *request, struct export_job *job)
{
	CLEANUP(string_pool_release) struct string_pool taken = {};
	const struct view *view = job->view;

	if (mkdir(request->output, 0777) < 0 && errno != EEXIST)
		return log_error(-errno, "cannot create %s: %s; choose another place with -o",
				 request->output, strerror(errno));
	job->group_count = 1;
	for (size_t i = 0; i < view->groups.count; i++) {
		job->groups = &view->groups.items[i];
		if (!job->groups->cell_count)
			continue;

		AUTO_FREE char *label = group_label(view, job->groups);
		AUTO_FREE char *stem = file_stem(label, &taken);
		AUTO_FREE char *path =
			xasprintf("%s/%s.%s", request->output, stem, request->format->extension);
		AUTO_OUTPUT struct output output = {};
		int r = output_open(&output, path, false);

		if (r < 0)
			return r;
		job->out = output.file;
		request->format->write(job);
		if ((r = output_commit(&output)) < 0)
			return r;
	}
	return 0;
}

static int export(const struct request *request)
{
	const struct format *format = request->format;
	bool to_folder = names_folder(request->output);
	AUTO_OUTPUT struct output output = {};

	if (to_folder && !format->extension)
		return usage_error("export", "--%s writes one file, but %s names a folder",
				   format->name, request->output);
	if (output_spare_input(request->output, request->view.input ?: VIEW_DEFAULT_INPUT) < 0)
		return EXIT_FAILURE;

	CLEANUP(view_freep) struct view *view = view_open(&request->view);

	if (!view)
		return EXIT_FAILURE;

	struct export_job job = {
		.view = view,
		.min_percent = request->min_percent,
		.groups = view->groups.items,
		.group_count = view->groups.count,
	};

	if (to_folder)
		return write_folder(request, &job) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (output_open(&output, request->output, format->flags & FORMAT_BINARY) < 0)
		return EXIT_FAILURE;
	job.out = output.file;
	format->write(&job);
	return output_commit(&output) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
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
