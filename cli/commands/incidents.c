#include "cli/commands/commands.h"
#include "cli/sources/client/connection.h"
#include "cli/sources/history/fetch.h"
#include "cli/sources/history/when.h"
#include "cli/sources/symbols/late_names.h"
#include "cli/tables/incidents.h"
#include "cli/view/options.h"
#include "lib/profile/incidents.h"

#define DEFAULT_SINCE "24h"

struct request {
	struct history_options history;
	bool json;
};

#define HISTORY(member)                                                                            \
	INTO(struct request, history.member, option_text), .flags = OPTION_ONCE | OPTION_NOT_EMPTY

static const struct option_spec command_options[] = {
	{ "since", "WHEN",
	  "from a time such as 12h, 03:12 or yesterday 14:00 (default: " DEFAULT_SINCE ")",
	  HISTORY(since), .complete = COMPLETE_TIME },
	{ "until", "WHEN", "and up to this time (default: now)", HISTORY(until),
	  .complete = COMPLETE_TIME },
	{ "name", "GLOB", "only processes with a matching name", HISTORY(name),
	  .complete = COMPLETE_PROCESS_NAME },
	{ "cgroup", "PATH", "only this cgroup and those below it", HISTORY(cgroup),
	  .complete = COMPLETE_DIRECTORY },
	{ "unit-name", "UNIT", "only this systemd unit", HISTORY(unit), .complete = COMPLETE_UNIT },
	CONTAINER_OPTION(struct request, history.container,
			 "only the container whose id begins so"),
	SOCKET_OPTION(struct request, history.socket),
	JSON_OPTION(struct request, json),
	{},
};

static const struct command_line command_line = {
	.name = "incidents",
	.summary = "list the stalls, CPU spikes and kills in the history",
	.synopsis = "[OPTION]...",
	.about =
		"List what was unusual for a service, against its own past: a stall, a CPU spike,\n"
		"starvation or throttling, and a kill for lack of memory. Each comes with the\n"
		"command that shows more.\n",
	SECTIONS({ "Options", command_options, 0 }),
	.examples = "  thprofctl incidents --since 12h\n"
		    "  thprofctl incidents --since yesterday --unit-name postgresql --json\n",
};

static int run(int argc, char **argv)
{
	struct request request = { .history.only_incidents = true };
	int status = options_parse(&command_line, &request, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	request.history.since = request.history.since ?: DEFAULT_SINCE;
	if (history_check(&request.history, command_line.name))
		return EXIT_USAGE;

	CLEANUP(profile_freep) struct profile *profile = profile_new();

	late_names_attach(profile);
	if (history_fetch(&request.history, profile, NULL, NULL) < 0)
		return EXIT_FAILURE;
	late_names_add(profile);
	history_warn_of_resolution(profile, true);
	incidents_settle(profile);
	incidents_print(profile, request.history.socket, request.json);
	if (!profile->incidents.count && !request.json)
		log_info("no incidents from %s to %s", when_format(profile->start_ns).text,
			 when_format(profile->end_ns).text);
	return EXIT_SUCCESS;
}

const struct command command_incidents = { &command_line, run };
