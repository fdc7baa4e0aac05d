#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/top/plain.h"
#include "cli/top/replay.h"
#include "cli/top/save.h"
#include "cli/top/screen/log_buffer.h"
#include "cli/top/screen/screen.h"
#include "cli/top/screen/terminal.h"
#include "lib/base/io.h"

#define QUIET_WAIT_NS NS_PER_SEC
#define WAIT_STEP_MS 500

static int show_on_screen(const struct top_options *options, struct feed *feed,
			  struct timeline *replay)
{
	int r = 0;

	if (log_buffer_open() < 0)
		return -1;
	feed->reconnects = true;
	log_buffer_lend_streams();
	if (!replay->profile)
		r = feed_start(feed, &options->record);
	log_buffer_return_streams();
	r = r ?: screen_run(options, feed, replay);
	feed_abandon(feed);
	log_buffer_close();
	return r;
}

static int show_as_tables(const struct top_options *options, struct feed *feed)
{
	int r = feed_start(feed, &options->record) ?: plain_follow(options, feed);

	if (r < 0)
		feed_abandon(feed);
	return r;
}

static void wait_for_command(struct feed *feed)
{
	u64 notice_ns = now_ns() + QUIET_WAIT_NS;

	while (feed_awaits_command(feed)) {
		struct pollfd sources[] = {
			{ .fd = feed->child.signals, .events = POLLIN },
			{ .fd = log_buffer_source(), .events = POLLIN },
		};

		if (now_ns() > notice_ns) {
			log_info("waiting for %s to exit", feed->child.name);
			notice_ns = UINT64_MAX;
		}
		if (TEMP_FAILURE_RETRY(poll(sources, ARRAY_SIZE(sources), WAIT_STEP_MS)) < 0)
			break;
		if (sources[0].revents)
			child_handle_signal(&feed->child);
		log_buffer_read();
	}
	log_buffer_drain();
}

/* Signals were blocked meanwhile, so only now does a closed pipe end this program, quietly. */
static void allow_broken_pipe(void)
{
	sigset_t pipe;

	sigemptyset(&pipe);
	sigaddset(&pipe, SIGPIPE);
	sigprocmask(SIG_UNBLOCK, &pipe, NULL);
}

static int run(int argc, char **argv)
{
	CLEANUP(top_options_release) struct top_options options;
	CLEANUP(timeline_release) struct timeline replay = {};
	CLEANUP(feed_release) struct feed feed = FEED_INIT;
	int status = top_options_parse(&options, argc, argv);

	if (status != OPTIONS_OK)
		return status;
	if ((options.record.output && save_check_folder(options.record.output) < 0) ||
	    (top_replays(&options) && replay_load(&options, &replay) < 0))
		return EXIT_FAILURE;

	bool has_screen = !options.plain && terminal_is_fit();

	if (replay.profile && !has_screen)
		return plain_replay(&options, &replay) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
	if (child_catch_signals(&feed.child) < 0)
		return EXIT_FAILURE;

	int r = has_screen ? show_on_screen(&options, &feed, &replay)
			   : show_as_tables(&options, &feed);

	wait_for_command(&feed);
	allow_broken_pipe();
	return r < 0 || feed.failed || feed.child.pid ? EXIT_FAILURE : feed.child.status;
}

const struct command command_top = { &top_command_line, run };
