#include "cli/analysis/thread_stacks.h"
#include "cli/commands/commands.h"
#include "cli/sources/client/connection.h"
#include "cli/sources/client/snapshot.h"

struct request {
	struct target_options target;
	struct view_options view;
	const char *socket;
	u64 depth;
	bool json;
};

static const struct option_spec command_options[] = {
	{ "depth", "N", "the innermost N frames, and how many were skipped",
	  INTO(struct request, depth, option_number), .min = 1, .max = UINT32_MAX,
	  .takes = "a positive number of frames" },
	{ "user-only", NULL, "leave out kernel frames",
	  INTO(struct request, view.user_only, option_flag) },
	{ "lines", NULL, "add source lines and inlined functions from debug files",
	  INTO(struct request, view.lines, option_flag) },
	JSON_OPTION(struct request, json),
	SOCKET_OPTION(struct request, socket),
	{},
};

static const struct command_line command_line = {
	.name = "stack",
	.summary = "show where every thread of a process is now, running or asleep",
	.synopsis = "--pid P[,P] [OPTION]...",
	.about =
		"Show the state and the stack of every thread, running or asleep, without stopping\n"
		"any. Threads in the same place are shown once, and the rarest place comes first.\n",
	SECTIONS({ "Target, one of", target_options_by_id, offsetof(struct request, target) },
		 { "Options", command_options, 0 }),
	.operand_hint = "a process goes after --pid",
	.notes = "With no daemon running, root gets a private one.\n",
	.examples = "  thprofctl stack --pid 1234\n"
		    "  thprofctl stack --pid 1234 --user-only --lines --depth 5\n",
	.released = "pid tid depth user-only lines json socket help",
};

static int show_stacks(const struct request *request)
{
	bool has_our_ids = false;
	CLEANUP(profile_freep)
	struct profile *profile = snapshot_take(&request->target, request->socket, &has_our_ids);

	if (!profile)
		return EXIT_FAILURE;
	if (!has_our_ids)
		log_info("thprofd is in another PID namespace, and takes ids as they are there");

	CLEANUP(view_freep) struct view *view = view_new(TAKE_PTR(profile), &request->view);

	if (!view)
		return EXIT_FAILURE;

	thread_stack_list places = thread_stacks_find(view, has_our_ids);

	if (!places.count)
		return log_error(EXIT_FAILURE, "%s has no thread left: it has exited",
				 profile_string(view->profile, view->profile->target));
	thread_stacks_print(view, &places, request->depth, request->json);
	free(places.items);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	/* However short a thread's last wait was, it is where the thread is. */
	struct request request = { .view.keep_empty = true, .depth = SIZE_MAX };
	int status = options_parse(&command_line, &request, argc, argv);

	if (status == OPTIONS_OK && !request.target.option)
		status = usage_error("stack", "say whose stacks to show: --pid or --tid");
	if (status == OPTIONS_OK)
		status = show_stacks(&request);
	target_options_release(&request.target);
	return status;
}

const struct command command_stack = { &command_line, run };
