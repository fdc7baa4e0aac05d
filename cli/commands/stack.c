#include <poll.h>
#include <string.h>

#include "cli/analysis/thread_stacks.h"
#include "cli/commands/commands.h"
#include "cli/record/child.h"
#include "cli/sources/client/connection.h"
#include "cli/sources/client/snapshot.h"
#include "cli/sources/symbols/late_names.h"
#include "lib/base/io.h"

#define DEFAULT_DELAY_NS NS_PER_SEC

struct request {
	struct target_options target;
	struct view_options view;
	const char *socket;
	u64 depth;
	u64 delay_ns;
	bool titles, json;
};

static const struct option_spec command_options[] = {
	{ "depth", "N", "the innermost N frames, and how many were skipped",
	  INTO(struct request, depth, option_number), .min = 1, .max = UINT32_MAX,
	  .takes = "a positive number of frames" },
	{ "user-only", NULL, "leave out kernel frames",
	  INTO(struct request, view.user_only, option_flag) },
	{ "lines", NULL, "add source lines and inlined functions from debug files",
	  INTO(struct request, view.lines, option_flag) },
	TITLES_OPTION(struct request, titles),
	{ "after", "TIME", "how long a command runs before its stacks are taken (default 1s)",
	  INTO(struct request, delay_ns, option_duration), .min = 1,
	  .takes = "a time such as 500ms or 10s" },
	JSON_OPTION(struct request, json),
	SOCKET_OPTION(struct request, socket),
	{},
};

static const struct command_line command_line = {
	.name = "stack",
	.summary = "show where every thread of a process is now, running or asleep",
	.synopsis = "TARGET [OPTION]...",
	.about =
		"Show the state and the stack of every thread, running or asleep, without stopping\n"
		"any. Threads in the same place are shown once, and the rarest place comes first.\n",
	SECTIONS(TARGET_SECTIONS(struct request, target), { "Options", command_options, 0 }),
	.operands = OPERANDS_COMMAND,
	.notes = TARGET_COMMAND_NOTE "With no daemon running, root gets a private one.\n",
	.examples = "  thprofctl stack --pid 1234\n"
		    "  thprofctl stack --pid 812 --children --titles\n"
		    "  thprofctl stack --pid 1234 --user-only --lines --depth 5\n",
	.released = "pid tid depth user-only lines json socket help",
};

static int show_stacks(const struct request *request)
{
	bool has_our_ids = false;
	CLEANUP(profile_freep)
	struct profile *profile =
		snapshot_take(&request->target, request->socket, request->titles, &has_our_ids);

	if (!profile)
		return EXIT_FAILURE;
	if (!has_our_ids && request->target.ids.count)
		log_info("thprofd is in another PID namespace, and takes ids as they are there");

	late_names_attach(profile);
	late_names_add(profile);

	CLEANUP(view_freep) struct view *view = view_new(TAKE_PTR(profile), &request->view);

	if (!view)
		return EXIT_FAILURE;

	/* A row of the JSON has one pid, and who names processes wants to see each. */
	bool merges_processes =
		!request->json && (request->target.children || !request->target.ids.count);
	thread_stack_list places = thread_stacks_find(view, has_our_ids, merges_processes);

	if (!places.count)
		return log_error(EXIT_FAILURE,
				 request->target.ids.count ? "%s has no thread left: it has exited"
							   : "%s has no thread that you may see",
				 profile_string(view->profile, view->profile->target));
	thread_stacks_print(view, &places, request->depth, request->json);
	free(places.items);
	return EXIT_SUCCESS;
}

/* False if the command has exited by then, or this program is told to stop. */
static bool outlives(struct child *child, u64 until_ns)
{
	struct pollfd signals = { .fd = child->signals, .events = POLLIN };

	for (u64 now; (now = now_ns()) < until_ns;)
		if (poll(&signals, 1, (int)MIN(howmany(until_ns - now, NS_PER_MS), INT_MAX)) > 0 &&
		    child_handle_signal(child))
			return false;
	return true;
}

static int show_stacks_of_command(struct request *request)
{
	CLEANUP(child_release) struct child child = CHILD_INIT;
	struct target_options *target = &request->target;
	int status = EXIT_FAILURE;

	if (child_catch_signals(&child) < 0 || child_hold(&child, target->command) < 0 ||
	    child_start(&child) < 0)
		return EXIT_FAILURE;
	*target = (struct target_options){ .option = TARGET_OPTION_PID, .children = true };
	VECTOR_PUSH(&target->ids, child.pid);
	if (outlives(&child, now_ns() + (request->delay_ns ?: DEFAULT_DELAY_NS)))
		status = show_stacks(request);
	else
		log_info("%s ended before its stacks were taken; give a shorter --after",
			 child.name);
	fflush(stdout);
	while (child.pid)
		child_handle_signal(&child);
	return child.status ?: status;
}

static int check_target(struct request *request, int argc, char **argv)
{
	/* Whoever comes from pstack leaves out the option. */
	if (optind < argc && !argv[optind][strspn(argv[optind], "0123456789,")])
		return usage_error(argv[0], "unexpected \"%s\"; a process goes after --pid",
				   argv[optind]);
	if (request->delay_ns && optind == argc)
		return usage_error(argv[0], "--after goes with a command");
	return target_take_command(&request->target, argc, argv);
}

static int run(int argc, char **argv)
{
	/* However short a thread's last wait was, it is where the thread is. */
	struct request request = { .view.keep_empty = true, .depth = SIZE_MAX };
	int status = options_parse(&command_line, &request, argc, argv);

	if (status == OPTIONS_OK)
		status = check_target(&request, argc, argv);
	if (status == OPTIONS_OK)
		status = request.target.command ? show_stacks_of_command(&request)
						: show_stacks(&request);
	target_options_release(&request.target);
	return status;
}

const struct command command_stack = { &command_line, run };
