#include <string.h>

#include "cli/commands/commands.h"
#include "cli/sources/client/connection.h"
#include "cli/sources/client/daemon_state.h"
#include "cli/print/number.h"
#include "cli/sources/history/fetch.h"
#include "cli/sources/history/when.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct request {
	const char *socket;
	bool json, modules;
};

static const struct option_spec command_options[] = {
	{ "modules", NULL, "list the binaries that lack symbols or unwind data",
	  INTO(struct request, modules, option_flag) },
	{ "json", NULL, "all of it, for scripts", INTO(struct request, json, option_flag) },
	SOCKET_OPTION(struct request, socket),
	{},
};

static const struct command_line command_line = {
	.name = "status",
	.summary = "show what the daemon is doing",
	.synopsis = "[OPTION]...",
	.about = "Show what thprofd is doing. The exit status is 0 only if a daemon answers.\n",
	SECTIONS({ "Options", command_options, 0 }),
	.examples = "  thprofctl status\n"
		    "  thprofctl status --json | jq .samples.lost\n",
	.released = "json modules socket help",
};

static void print_text(const char *text)
{
	AUTO_FREE char *printable = xstrdup(text);

	text_make_printable(printable);
	fputs(printable, stdout);
}

static void print_reasons(const char *label, json_t *reasons)
{
	const char *reason;
	json_t *count;

	json_object_foreach (reasons, reason, count) {
		if (!json_integer_value(count))
			continue;
		printf("%-11s %lld ", label, json_integer_value(count));
		print_text(reason);
		putchar('\n');
	}
}

static void print_samples(const json_t *samples)
{
	printf("%llu taken = %llu delivered + %llu lost", message_number(samples, "taken"),
	       message_number(samples, "delivered"), message_number(samples, "lost"));
	if (message_number(samples, "under_way"))
		printf(" + %llu under way", message_number(samples, "under_way"));
	putchar('\n');
}

static void print_recordings(const json_t *recordings)
{
	json_t *recording;
	size_t i;

	printf("%-11s %zu\n", "recordings", json_array_size(recordings));
	json_array_foreach (recordings, i, recording) {
		printf("%-11s ", "");
		print_text(message_string(recording, "target"));
		if (message_number(recording, "rate"))
			printf(" at %llu Hz: ", message_number(recording, "rate"));
		else
			fputs(", memory: ", stdout);
		print_samples(json_object_get(recording, "samples"));
	}
}

static void print_modules(const json_t *modules, bool list)
{
	const json_t *lacking = json_object_get(modules, "lacking");
	json_t *module;
	size_t i;

	printf("%-11s %llu read, with %.1f MiB of unwind tables and %.1f MiB of symbols; %llu evicted\n",
	       "binaries", message_number(modules, "loaded"),
	       (double)message_number(modules, "table_bytes") / MIB,
	       (double)message_number(modules, "symbol_bytes") / MIB,
	       message_number(modules, "evicted"));
	if (!list && json_array_size(lacking))
		printf("%-11s %zu lack symbols or unwind data; --modules lists them\n", "",
		       json_array_size(lacking));
	json_array_foreach (list ? lacking : NULL, i, module) {
		bool symbols = json_is_true(json_object_get(module, "symbols"));
		bool unwind_data = json_is_true(json_object_get(module, "unwind_data"));

		printf("%-11s ", "");
		print_text(message_string(module, "path"));
		if (json_is_true(json_object_get(module, "over_user_memory")))
			puts(": not read for lack of memory; raise thprofd's user-memory");
		else if (json_is_true(json_object_get(module, "over_memory")))
			puts(": not read for lack of memory; raise thprofd's MemoryMax= or memory");
		else if (!json_is_true(json_object_get(module, "readable")))
			puts(": unreadable");
		else
			printf(": %s%s%s\n", symbols ? "" : "stripped",
			       symbols || unwind_data ? "" : ", ",
			       unwind_data ? "" : "no unwind data");
	}
}

static void print_history(const json_t *history)
{
	AUTO_FREE char *held = history_describe_held(history);

	printf("%-11s ", "history");
	if (!json_is_object(history)) {
		puts("off");
		return;
	}
	printf("%llu Hz, %.1f of %.1f MiB: %s\n", message_number(history, "rate"),
	       (double)message_number(history, "bytes") / MIB,
	       (double)message_number(history, "max_bytes") / MIB, held);
	if (message_number(history, "sweep_interval_ns"))
		printf("%-11s with waits: it looks at every thread each %s\n", "",
		       number_time((double)message_number(history, "sweep_interval_ns")).text);
	else if (message_number(history, "rate"))
		printf("%-11s without waits\n", "");
	if (message_number(history, "thinned_until_ns"))
		printf("%-11s thinned until %s: a sample there stands for up to %s of CPU time\n",
		       "", when_format(message_number(history, "thinned_until_ns")).text,
		       number_time((double)message_number(history, "thinned_period_ns")).text);
	if (message_string(history, "paused")[0]) {
		printf("%-11s paused: ", "");
		print_text(message_string(history, "paused"));
		putchar('\n');
	}
	if (message_number(history, "removed_segments"))
		printf("%-11s something else has removed %llu of its files\n", "",
		       message_number(history, "removed_segments"));
	if (message_number(history, "unwritten_samples"))
		printf("%-11s %llu samples could not be written\n", "",
		       message_number(history, "unwritten_samples"));
}

static void print_status(const json_t *status, const char *path, bool list_modules)
{
	const json_t *samples = json_object_get(status, "samples");
	u64 seconds = message_number(status, "uptime_ns") / NS_PER_SEC;
	AUTO_FREE char *daemon = xasprintf(
		"%s at %s, pid %llu, up %llu:%02llu:%02llu, --unwind %s",
		message_string(status, "version"), path, message_number(status, "pid"),
		seconds / 3600, seconds / 60 % 60, seconds % 60, message_string(status, "unwind"));

	printf("%-11s ", "thprofd");
	print_text(daemon);
	putchar('\n');
	if (message_number(status, "worker_restarts"))
		printf("%-11s restarts of its worker: %llu\n", "",
		       message_number(status, "worker_restarts"));
	print_history(json_object_get(status, "history"));
	print_recordings(json_object_get(status, "recordings"));
	printf("%-11s ", "samples");
	print_samples(samples);
	print_reasons("lost", json_object_get(samples, "lost_by_reason"));
	print_reasons("truncated", json_object_get(samples, "truncated_by_reason"));
	print_modules(json_object_get(status, "modules"), list_modules);
}

static int run(int argc, char **argv)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	struct request request = {};
	int exit_status = options_parse(&command_line, &request, argc, argv);

	if (exit_status != OPTIONS_OK)
		return exit_status;
	if (connection_open(&connection, request.socket, false) < 0)
		return EXIT_FAILURE;

	AUTO_JSON json_t *status =
		connection_ask(&connection, json_pack("{s:s}", "request", "status"));

	if (!status)
		return EXIT_FAILURE;

	pid_t monitor = connection_daemon_pid(&connection);

	if (daemon_is_stopped(monitor))
		log_warning(
			"thprofd's monitor is stopped, so no recording can start and no history is written; continue it with \"kill -CONT %d\"",
			monitor);
	json_object_del(status, "reply");
	if (request.json) {
		json_dumpf(status, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		putchar('\n');
	} else {
		print_status(status, connection.path, request.modules);
	}
	return EXIT_SUCCESS;
}

const struct command command_status = { &command_line, run };
