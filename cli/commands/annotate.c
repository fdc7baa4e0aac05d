#include "cli/tables/annotate.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/analysis/subjects.h"
#include "cli/commands/commands.h"
#include "cli/view/waits.h"

#define DEFAULT_LINES 10
#define DEFAULT_INSTRUCTIONS 40
#define MAX_CONTEXT 1000000
/* Functions of one name, such as "main" on a whole machine. */
#define MAX_SUBJECTS 20

struct request {
	struct view_options view;
	bool json, assembly;
	int context;
	text_list folders;
	const char *objdump;
};

static const struct option_spec command_options[] = {
	{ "asm", NULL, "show its instructions instead",
	  INTO(struct request, assembly, option_flag) },
	{ "source-dir", "DIR", "look for sources in this folder first; may be repeated",
	  INTO(struct request, folders, option_texts), .flags = OPTION_REPEATS | OPTION_NOT_EMPTY,
	  .complete = COMPLETE_DIRECTORY },
	{ "context", "N",
	  "show N lines around each that has samples (default: 10, or 40 instructions)",
	  INTO(struct request, context, option_number), .max = MAX_CONTEXT,
	  .takes = "a number from 0 to 1000000" },
	{ "objdump", "PROGRAM", "the disassembler for --asm (default: objdump)",
	  INTO(struct request, objdump, option_text), .flags = OPTION_NOT_EMPTY,
	  .complete = COMPLETE_COMMAND },
	JSON_OPTION(struct request, json),
	{},
};

static const struct command_line command_line = {
	.name = "annotate",
	.summary = "show a function's source lines or instructions, with their shares",
	.synopsis = "FUNCTION [OPTION]...",
	.about =
		"Show the source of a function with each line's share of its time, in the selected\n"
		"threads together or, with --by, in each group. FUNCTION is a name or a glob.\n",
	SECTIONS({ "Options", command_options, 0 }, VIEW_SECTIONS(struct request, view)),
	.operands = OPERANDS_WORDS,
	.examples = "  thprofctl annotate parse_record --thread 'parser-*'\n"
		    "  thprofctl annotate parse_record --asm\n"
		    "  thprofctl annotate 'Orders.run (orders.py)' --source-dir ~/shop\n",
};

struct job {
	const struct request *request;
	struct line_scope all;
	struct subjects subjects;
	struct table table;
	size_t printed;
};

/* Returns whether the function has such a listing. */
static bool print_listing(struct job *job, const struct subject *subject,
			  struct source_finder *finder, const struct view_group *group)
{
	const struct request *request = job->request;
	struct line_scope scope = job->all;

	if (group) {
		scope.groups = group;
		scope.group_count = 1;
	}

	CLEANUP(annotation_release)
	struct annotation annotation =
		annotation_make(&scope, job->subjects.by_function, subject->id);
	const struct listing listing = {
		.view = scope.view,
		.group = group,
		.function = subject->function,
		.label = subject_label(&job->subjects, subject),
		.annotation = &annotation,
		.finder = finder,
		.json = request->json,
		.context = request->context,
		.objdump = request->objdump ?: "objdump",
	};

	if (weight_is_zero(annotation.total))
		return true;
	if (job->printed && !request->json)
		putchar('\n');
	if ((request->assembly ? print_assembly : print_source)(&listing, &job->table) < 0)
		return false;
	job->printed++;
	return true;
}

static void print_subject(struct job *job, const struct subject *subject)
{
	const struct view *view = job->all.view;
	const struct profile_function *function =
		profile_function(view->profile, subject->function);
	CLEANUP(source_finder_freep)
	struct source_finder *finder =
		source_finder_new(view->profile, function->module, &job->request->folders);

	if (!view->options->has_grouping) {
		print_listing(job, subject, finder, NULL);
		return;
	}
	/* A script may lack lines in one thread only. All else would fail again, in the same words.
	 */
	for (size_t i = 0; i < view->groups.count; i++)
		if (!print_listing(job, subject, finder, &view->groups.items[i]) &&
		    (job->request->assembly || !kind_is_script(function->kind)))
			break;
}

static int annotate(const struct request *request, const char *pattern)
{
	CLEANUP(view_freep) struct view *view = view_open(&request->view);

	if (!view)
		return EXIT_FAILURE;

	AUTO_FREE u32 *owners = stack_owners(view->profile);
	struct job job = {
		.request = request,
		.all = { view, owners, view->groups.items, view->groups.count },
		.table = (request->assembly ? assembly_table : source_table)(request->json),
	};
	size_t count =
		subjects_find(&job.subjects, view, pattern) < 0 ? 0 : job.subjects.list.count;

	for (size_t i = 0; i < MIN(count, MAX_SUBJECTS); i++)
		print_subject(&job, &job.subjects.list.items[i]);
	if (count > MAX_SUBJECTS)
		log_warning(
			"%zu more functions of that name are left out; select theirs with --pid",
			count - MAX_SUBJECTS);
	if (job.table.filled)
		table_finish(&job.table);
	subjects_release(&job.subjects);
	return job.printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int check_folders(const text_list *folders)
{
	struct stat status;

	for (size_t i = 0; i < folders->count; i++) {
		int error = stat(folders->items[i], &status) < 0 ? errno
			    : S_ISDIR(status.st_mode)		 ? 0
								 : ENOTDIR;

		if (error)
			return log_error(-error, "cannot use --source-dir %s: %s",
					 folders->items[i], strerror(error));
	}
	return 0;
}

static void request_release(struct request *request)
{
	view_options_release(&request->view);
	free(request->folders.items);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_release)
	struct request request = {
		.view = { .lines = true, .explains_lines = true },
		.context = NOT_GIVEN,
	};
	int status = view_parse_arguments(&command_line, &request, &request.view, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if (optind == argc || !*argv[optind])
		return usage_error("annotate", "name a function; \"thprofctl report\" lists them");
	if (optind + 1 < argc)
		return usage_error(
			"annotate",
			"\"%s\" is one word too many: quote a name with blanks, and " VIEW_OPERAND_HINT,
			argv[optind + 1]);
	if (request.objdump && !request.assembly)
		return usage_error("annotate", "--objdump applies only to --asm");
	if (request.context == NOT_GIVEN)
		request.context = request.assembly ? DEFAULT_INSTRUCTIONS : DEFAULT_LINES;
	return check_folders(&request.folders) < 0 ? EXIT_FAILURE
						   : annotate(&request, argv[optind]);
}

const struct command command_annotate = { &command_line, run };
