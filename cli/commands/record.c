#include <poll.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/record/child.h"
#include "cli/record/data_file.h"
#include "cli/record/interpreters.h"
#include "cli/record/libraries.h"
#include "cli/record/needs.h"
#include "cli/record/options.h"
#include "cli/record/progress.h"
#include "cli/record/saved_history.h"
#include "cli/sources/client/connection.h"
#include "lib/base/io.h"

/* Ctrl-C this often gives up on the daemon's last snapshot. One sender may signal twice. */
#define INTERRUPTS_TO_GIVE_UP 3

/* A progress line must not stand while nothing progresses. */
#define STALE_PROGRESS_NS (5 * NS_PER_SEC)

#define DELAY_PERIODS 3
#define MAX_DELAY_NS (30 * NS_PER_MS)

struct recording {
	struct record_options options;
	struct data_file file;
	struct connection connection;
	struct child child;
	struct totals *totals;
	u64 samples_written;
	bool stop_sent;
};

static void recording_release(struct recording *recording)
{
	connection_close(&recording->connection);
	data_file_release(&recording->file);
	child_release(&recording->child);
	totals_free(recording->totals);
	record_options_release(&recording->options);
}

/* The timers have just been started: without a pause, a command's start would never be sampled. */
static useconds_t random_delay_us(u64 rate)
{
	return arc4random_uniform(MIN(DELAY_PERIODS * NS_PER_SEC / rate, MAX_DELAY_NS) / NS_PER_US +
				  1);
}

/* Sampling has begun: says so, or lets the command run. */
static int begin(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	AUTO_FREE char *description = target_describe(&options->target);

	if (options->target.command) {
		usleep(random_delay_us(options->rate));
		return child_start(&recording->child);
	}

	AUTO_FREE char *what = options->memory
				       ? xasprintf("the memory of %s", description)
				       : xasprintf("%s at %llu Hz", description, options->rate);

	if (options->duration_ns)
		log_info("recording %s for %g s", what, (double)options->duration_ns / NS_PER_SEC);
	else
		log_info("recording %s until Ctrl-C", what);
	return 0;
}

/* The probes of a command need its process, so it is forked already. */
static int add_count(struct recording *recording, json_t *request)
{
	const struct record_options *options = &recording->options;
	json_t *globs = json_array(), *count = json_pack("{s:o}", "globs", globs);

	json_object_set_new(request, "count", count);
	for (size_t i = 0; i < options->globs.count; i++)
		json_array_append_new(globs, message_text(options->globs.items[i]));
	if (!options->target.command)
		return 0;
	if (json_object_set_new(count, "files", program_files(options->target.command[0])) < 0 ||
	    child_hold(&recording->child, options->target.command) < 0)
		return -1;
	json_object_set_new(count, "client_pid", json_integer(getpid()));
	return json_object_set_new(count, "command_pid", json_integer(recording->child.pid));
}

static int start(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	AUTO_JSON json_t *request = record_request(options);

	if (options->target.command)
		map_interpreters(options->target.command);
	recording->connection.needs = record_needs(options);
	if (!request ||
	    data_file_open(&recording->file, options->output, record_value_type(options)) < 0 ||
	    child_catch_signals(&recording->child) < 0 ||
	    (options->globs.count && add_count(recording, request) < 0) ||
	    connection_open(&recording->connection, options->socket, true) < 0)
		return -1;

	AUTO_JSON json_t *reply = connection_ask(&recording->connection, json_incref(request));

	if (!reply || target_check_granted(request, reply) < 0)
		return -1;
	recording->totals->children_left_out = message_number(reply, "children_left_out");
	if (!record_was_granted(options, reply))
		return log_error(
			-1, "thprofd would record something else than was asked for; upgrade it");
	if (options->target.ids.count && message_number(reply, "client_pid") != (u64)getpid())
		log_info("thprofd is in another PID namespace, and takes ids as they are there");
	if (options->globs.count)
		return 0; /* until the daemon says that it is counting */
	if (options->target.command && child_hold(&recording->child, options->target.command) < 0)
		return -1;
	recording->totals->began_empty =
		!options->target.command && !message_number(reply, "threads");
	if (recording->totals->began_empty)
		log_warning(
			"no process matches yet; any that does while this records will be sampled");
	return begin(recording);
}

static int take_snapshot(struct recording *recording, const struct chunk *chunk)
{
	struct error error;

	progress_clear();
	if (data_file_write(&recording->file, chunk->framed, chunk->framed_size) < 0 ||
	    data_file_publish(&recording->file) < 0)
		return -1;
	if (totals_add_chunk(recording->totals, chunk, &error) < 0)
		return log_error(-1, "cannot go on with the recording: %s", error.text);
	recording->samples_written = profile_counter_sum(recording->totals->sums, COUNTER_TAKEN);
	/* A command has the terminal to itself. */
	if (!recording->options.target.command)
		progress_draw(recording->totals->sums, recording->options.duration_ns);
	return 0;
}

/* Returns 1 if the recording is complete, 0 to go on and -1 on a failure. */
static int take_message(struct recording *recording, const struct chunk *chunk)
{
	AUTO_JSON json_t *message = message_parse(chunk);
	const char *reply = message_string(message, "reply"),
		   *reason = message_string(message, "reason");

	progress_clear();
	if (strcmp(reply, "error") == 0)
		return log_error(-1, "%s", message_string(message, "message"));
	if (strcmp(reply, "counting") == 0)
		return begin(recording);
	if (strcmp(reply, "warning") == 0)
		log_warning("%s", message_string(message, "message"));
	if (strcmp(reply, "finished") != 0)
		return 0;
	if (strcmp(reason, "targets_gone") == 0)
		log_info("the target has exited");
	if (strcmp(reason, "shutdown") == 0)
		log_warning("thprofd was stopped, which ended the recording early");
	if (message_number(message, "untracked_processes"))
		log_warning(
			"%llu processes and their descendants were not sampled: too many ran at once",
			message_number(message, "untracked_processes"));
	return 1;
}

/* The same results. */
static int take_chunks(struct recording *recording)
{
	struct chunk chunk;
	int r;

	while ((r = connection_next(&recording->connection, &chunk)) > 0) {
		r = chunk.type == CHUNK_DATA ? take_snapshot(recording, &chunk)
					     : take_message(recording, &chunk);
		if (r)
			break;
	}
	return r;
}

static int follow(struct recording *recording)
{
	struct pollfd sources[] = {
		{ .fd = recording->connection.fd, .events = POLLIN },
		{ .fd = recording->child.signals, .events = POLLIN },
	};
	u64 duration_ns = recording->options.duration_ns;
	u64 end_ns = duration_ns ? now_ns() + duration_ns : UINT64_MAX;
	int r;

	while ((r = take_chunks(recording)) == 0) {
		recording->connection.is_in_mid_recording =
			!recording->stop_sent && now_ns() < end_ns;
		if (recording->connection.watchdog.silent_ns > STALE_PROGRESS_NS)
			progress_clear();
		if (connection_poll(&recording->connection, sources, ARRAY_SIZE(sources)) < 0)
			return -1;
		if (sources[1].revents && child_handle_signal(&recording->child) &&
		    !recording->stop_sent) {
			connection_send(&recording->connection,
					json_pack("{s:s}", "request", "stop"));
			recording->stop_sent = true;
		}

		bool gone = sources[0].revents && !connection_fill(&recording->connection);

		if (gone || recording->child.interrupts >= INTERRUPTS_TO_GIVE_UP) {
			progress_clear();
			return log_error(
				-1,
				gone ? "thprofd went away in mid-recording; \"journalctl -u thprofd\" may say why"
				     : "gave up waiting for the last samples");
		}
	}
	return r < 0 ? r : data_file_finish(&recording->file);
}

static void tell_of_failure(struct recording *recording)
{
	if (!recording->samples_written)
		data_file_withdraw(&recording->file);
	else if (recording->file.kept_old)
		log_info("%s has the %llu samples until then; the recording before it is %s.old",
			 recording->file.name, recording->samples_written, recording->file.path);
	else
		log_info("%s has the %llu samples until then", recording->file.name,
			 recording->samples_written);
}

static int run(int argc, char **argv)
{
	CLEANUP(recording_release)
	struct recording recording = {
		.file = DATA_FILE_INIT,
		.connection = CONNECTION_INIT,
		.child = CHILD_INIT,
		.totals = totals_new(),
	};
	int status = record_options_parse(&recording.options, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if (recording.options.history.since)
		return save_history(&recording.options);
	if (start(&recording) < 0)
		return EXIT_FAILURE;

	bool complete = follow(&recording) == 0;

	if (!complete)
		tell_of_failure(&recording);
	child_cancel(&recording.child);
	closep(&recording.connection.fd);
	while (recording.child.pid && recording.child.interrupts < INTERRUPTS_TO_GIVE_UP)
		child_handle_signal(&recording.child);
	if (!complete)
		return EXIT_FAILURE;
	totals_settle(recording.totals);
	summary_print(recording.totals, recording.file.name);
	return recording.child.pid ? EXIT_FAILURE : recording.child.status;
}

const struct command command_record = { &record_command_line, run };
