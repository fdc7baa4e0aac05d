#include "cli/top/screen/screen.h"

#include <errno.h>
#include <string.h>

#include "cli/top/screen/keys.h"
#include "cli/top/screen/log_buffer.h"
#include "cli/top/screen/pages.h"
#include "cli/top/screen/terminal.h"
#include "lib/base/io.h"

/* The clock, the log buffer and the messages are drawn this often. */
#define TICK_MS 250

/* However fast keys come, the samples are read between so many. */
#define KEYS_AT_ONCE 32

enum {
	SOURCE_FEED = 0,
	SOURCE_TERMINAL = SOURCE_FEED + FEED_SOURCES,
	SOURCE_LOG = SOURCE_TERMINAL + TERMINAL_SOURCES,
	SOURCES,
};

static void restore_terminal(void)
{
	terminal_close();
	log_buffer_close();
}

static int take_keys(struct ui *ui)
{
	int count = 0;

	for (int key; count < KEYS_AT_ONCE && !ui->quits && (key = terminal_key()) >= 0; count++) {
		ui->key_ns = now_ns();
		take_key(ui, key);
		ui_refresh(ui);
	}
	return count;
}

static int follow(struct ui *ui, struct feed *feed)
{
	struct pollfd sources[SOURCES] = {};
	u64 drawn_ns = 0;

	while (terminal_work(sources + SOURCE_TERMINAL)) {
		enum feed_state state = feed->state;

		feed_work(feed, sources + SOURCE_FEED);
		if (sources[SOURCE_LOG].revents)
			log_buffer_read();
		player_tick(&ui->player);
		/* The last snapshot may add samples to a boundary that is shown already. */
		ui->needs_model |= feed->state != state;

		bool has_changed = terminal_is_ours() && ui_refresh(ui);
		int keys = take_keys(ui);

		if (ui->quits || feed->child.interrupts)
			break;
		if (terminal_is_ours() &&
		    (has_changed || keys || sources[SOURCE_TERMINAL].revents ||
		     now_ns() - drawn_ns >= TICK_MS * NS_PER_MS)) {
			draw_screen(ui);
			drawn_ns = now_ns();
		}
		feed_sources(feed, sources + SOURCE_FEED);
		terminal_sources(sources + SOURCE_TERMINAL);
		sources[SOURCE_LOG] =
			(struct pollfd){ .fd = log_buffer_source(), .events = POLLIN };
		if (TEMP_FAILURE_RETRY(poll(sources, SOURCES, keys == KEYS_AT_ONCE ? 0 : TICK_MS)) <
		    0)
			return log_error(-1, "cannot wait for a key: %s", strerror(errno));
	}
	return 0;
}

int screen_run(const struct top_options *options, struct feed *feed, struct timeline *replay)
{
	CLEANUP(ui_release)
	struct ui ui = {
		.options = options,
		.feed = feed,
		.player = { .live = replay->profile ? NULL : &feed->live.timeline,
			    .held = *replay },
		.settings = options->model,
		.order = options->order,
		.span_ns = options->span_ns,
	};

	*replay = (struct timeline){};
	if (ui.player.held.profile)
		player_begin_replay(&ui.player, !options->span_ns);
	at_quick_exit(restore_terminal);

	int r = terminal_open() < 0 ? -1 : follow(&ui, feed);

	terminal_close();
	return r;
}
