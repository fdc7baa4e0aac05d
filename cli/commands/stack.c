#include "cli/analysis/thread_stacks.h"
#include "cli/commands/commands.h"
#include "cli/sources/client/snapshot.h"
#include "lib/base/parse.h"

static const char help[] =
	"Usage: thprofctl stack --pid P[,P] [OPTION]...\n"
	"Show the state and the stack of every thread, running or asleep, without stopping\n"
	"any. Threads in the same place are shown once, and the rarest place comes first.\n"
	"\n"
	"Options:\n"
	"  --pid P[,P]           these processes, with all their threads\n"
	"  --tid T[,T]           only these threads, instead\n"
	"  --depth N             the innermost N frames, and how many were skipped\n"
	"  --user-only           leave out kernel frames\n"
	"  --lines               add source lines and inlined functions from debug files\n"
	"  --json                write JSON\n"
	"  --socket PATH         the daemon's socket (or THPROF_SOCKET)\n"
	"\n"
	"With no daemon running, root gets a private one.\n"
	"\n"
	"Examples:\n"
	"  thprofctl stack --pid 1234\n"
	"  thprofctl stack --pid 1234 --user-only --lines --depth 5\n";

enum {
	OPTION_DEPTH = TARGET_OPTIONS_END,
	OPTION_USER_ONLY,
	OPTION_LINES,
	OPTION_JSON,
	OPTION_SOCKET,
};

static const struct option options[] = {
	{ "pid", required_argument, NULL, TARGET_OPTION_PID },
	{ "tid", required_argument, NULL, TARGET_OPTION_TID },
	{ "depth", required_argument, NULL, OPTION_DEPTH },
	{ "user-only", no_argument, NULL, OPTION_USER_ONLY },
	{ "lines", no_argument, NULL, OPTION_LINES },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "socket", required_argument, NULL, OPTION_SOCKET },
	{ "help", no_argument, NULL, 'h' },
	{},
};

struct request {
	struct target_options target;
	struct view_options view;
	const char *socket;
	u64 depth;
	bool json;
};

/* Returns -1 to go on, or else the exit status. */
static int take_option(struct request *request, int option)
{
	switch (option) {
	case OPTION_DEPTH:
		if (parse_number(optarg, 1, UINT32_MAX, &request->depth) < 0)
			return usage_error("stack",
					   "--depth takes a positive number of frames, not \"%s\"",
					   optarg);
		return -1;
	case OPTION_USER_ONLY:
		request->view.user_only = true;
		return -1;
	case OPTION_LINES:
		request->view.lines = true;
		return -1;
	case OPTION_JSON:
		request->json = true;
		return -1;
	case OPTION_SOCKET:
		request->socket = optarg;
		return -1;
	case 'h':
		fputs(help, stdout);
		return EXIT_SUCCESS;
	case TARGET_OPTION_PID:
	case TARGET_OPTION_TID:
		return target_apply_option(&request->target, option, "stack");
	default:
		return EXIT_USAGE;
	}
}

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
	int option, status = -1;

	while (status < 0 && (option = next_option(argc, argv, "h", options)) != -1)
		status = take_option(&request, option);
	if (status < 0 && optind < argc)
		status = usage_error("stack", "unexpected \"%s\": a process goes after --pid",
				     argv[optind]);
	if (status < 0 && !request.target.option)
		status = usage_error("stack", "say whose stacks to show: --pid or --tid");
	if (status < 0)
		status = show_stacks(&request);
	target_options_release(&request.target);
	return status;
}

const struct command command_stack = {
	.name = "stack",
	.summary = "show where every thread of a process is now, running or asleep",
	.run = run,
};
