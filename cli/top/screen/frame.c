/* What stands above and below every page. */
#include <math.h>
#include <string.h>

#include "cli/top/caption.h"
#include "cli/top/screen/log_buffer.h"
#include "cli/top/screen/pages.h"
#include "lib/base/io.h"

/* With fewer lines, the lesser parts make way for the page. */
#define LINES_FOR_ALL 16
#define LINES_FOR_TOTALS 8
#define LINES_FOR_KEYS 4

#define SILENCE_NS (3 * NS_PER_SEC)
#define MESSAGE_NS (3 * NS_PER_SEC)
#define MAX_MESSAGE_LINES 3

struct hint {
	const char *key, *text;
};

struct state {
	const char *word;
	enum style style;
};

static struct state state_of(const struct ui *ui)
{
	if (ui->feed->state == FEED_BROKEN)
		return (struct state){ "NO DAEMON", STYLE_BAD };
	if (ui->player.paused)
		return (struct state){ "PAUSED", STYLE_NOTABLE };
	if (!ui->player.live)
		return (struct state){ "REPLAY", STYLE_GOOD };
	if (ui->feed->state == FEED_ENDED)
		return (struct state){ "ENDED", ui->feed->failed ? STYLE_BAD : STYLE_NOTABLE };
	if (now_ns() - ui->feed->received_ns > SILENCE_NS)
		return (struct state){ "NO ANSWER", STYLE_BAD };
	return (struct state){ "LIVE", STYLE_GOOD };
}

static void draw_title(const struct ui *ui, int y)
{
	struct state state = state_of(ui);
	const struct profile *profile = ui->model ? ui->model->view->profile : NULL;
	struct when_text when =
		profile ? caption_time(profile->end_ns, !ui->player.live && COLS >= 60)
			: (struct when_text){};
	struct line_writer writer = writer_on(y), right = writer;

	right.x = MAX(COLS - writer_width(when.text) - writer_width(state.word) - 1, 0);
	writer.end = right.x - 1;
	writer_put(&right, state.style, state.word);
	writer_skip(&right, STYLE_PLAIN, 1);
	writer_put(&right, STYLE_PLAIN, when.text);
	writer_put(&writer, STYLE_STRONG, "thprof  ");
	if (!profile)
		return;

	const char *host = profile_string(profile, profile->host);
	AUTO_FREE char *rate = xasprintf(
		"%.0f Hz", profile->period_ns ? NS_PER_SEC / (double)profile->period_ns : 0);
	AUTO_FREE char *how = xasprintf("%s%s, %s%s%s", host[0] ? " on " : "", host,
					profile_is_memory(profile) ? "memory" : rate,
					profile_is_wall(profile) ? ", wall" : "",
					ui->settings.user_only ? ", user only" : "");

	writer_put(&writer, STYLE_STRONG, profile_string(profile, profile->target));
	writer_put(&writer, STYLE_PLAIN, how);
}

static void draw_totals(const struct ui *ui, int y)
{
	AUTO_FREE char *totals = caption_totals(ui->model);
	struct line_writer writer = writer_on(y);

	writer_put(&writer, ui->model->quality.lost ? STYLE_NOTABLE : STYLE_PLAIN, totals);
}

static void draw_trend(const struct ui *ui, int y)
{
	const struct row *total = &ui->model->total;
	bool is_memory = profile_is_memory(ui->model->view->profile);
	int width = COLS >= TREND_STEPS + (is_memory ? 24 : 20)
			    ? TREND_STEPS
			    : TREND_STEPS / (COLS >= 50 ? 2 : 6);
	struct line_writer writer = writer_on(y);
	double peak = 0;

	for (int i = 0; i < TREND_STEPS; i++)
		peak = MAX(peak, total->trend[i]);

	AUTO_FREE char *scale =
		is_memory ? xasprintf("] peak +%s/s", number_bytes(peak * NS_PER_SEC).text)
			  : xasprintf("] peak %.0f%%", 100 * peak);

	writer_put(&writer, STYLE_FAINT, is_memory ? "RSS [" : "CPU [");
	writer_sparkline(&writer, total->trend, TREND_STEPS, width, peak > 0 ? peak : 1);
	writer_put(&writer, STYLE_FAINT, scale);
}

/* Where the span lies in all that is held. */
static void draw_position(const struct ui *ui, int y)
{
	u64 start_ns = ui->player.held.profile->start_ns;
	u64 length_ns = MAX(timeline_end(&ui->player.held) - start_ns, 1);
	struct time_range span = ui->model->span;
	AUTO_FREE char *place =
		xasprintf("] %s of %s", caption_length(span.until_ns - start_ns).text,
			  caption_length(length_ns).text);
	struct line_writer writer = writer_on(y);

	writer_put(&writer, STYLE_FAINT, "At  [");

	int width = MIN(COLS - writer.x - writer_width(place), TREND_STEPS);
	double first = floor((double)(span.since_ns - start_ns) / (double)length_ns * width);
	double last = (double)(span.until_ns - start_ns) / (double)length_ns * width;

	for (int i = 0; i < width; i++) {
		bool is_in = i >= first && i < last;

		writer_put(&writer, is_in ? STYLE_NOTABLE : STYLE_FAINT,
			   writer_symbol(is_in ? SYMBOL_PLAYED : SYMBOL_UNPLAYED));
	}
	writer_put(&writer, STYLE_FAINT, place);
}

static int draw_header(const struct ui *ui)
{
	int y = 0;

	if (LINES >= LINES_FOR_KEYS)
		draw_title(ui, y++);
	if (!ui->model || ui->page != ui->page_below)
		return y;
	if (LINES >= LINES_FOR_TOTALS)
		draw_totals(ui, y++);
	if (LINES < LINES_FOR_ALL)
		return y;
	draw_trend(ui, y++);
	if (ui->player.held.profile)
		draw_position(ui, y);
	return y + 1;
}

static const struct hint *hints_of(const struct ui *ui)
{
	static const struct hint rows[] = {
		{ "?", "help" }, { "q", "quit" },   { "Enter", "open" }, { "/", "filter" }, { "<>", "sort" },
		{ "f", "fold" }, { "Space", "pause" }, { "s", "save" }, { ",.", "step" }, { "+-", "span" },
		{ "i", "idle" }, { "o", "output" }, {},
	}, functions[] = {
		{ "?", "help" }, { "Esc", "back" }, { "Tab", "tree" }, { "Enter", "find in tree" }, { "/", "filter" },
		{ "<>", "sort" }, { "s", "save" }, { "Space", "pause" }, { "u", "user only" }, {},
	}, tree[] = {
		{ "?", "help" }, { "Esc", "back" }, { "Tab", "functions" }, { "Enter", "open/close" }, { "*", "all" },
		{ "/", "filter" }, { "s", "save" }, { "Space", "pause" }, { "u", "user only" }, {},
	}, text[] = { { "Esc", "back" }, { "Up/Down", "scroll" }, {} };

	if (ui->page == PAGE_DETAIL)
		return ui->detail.is_tree ? tree : functions;
	return ui->page == PAGE_ROWS ? rows : text;
}

static void draw_hints(struct line_writer *writer, const struct hint *hint)
{
	for (; hint->key &&
	       writer->x + writer_width(hint->key) + writer_width(hint->text) < writer->end;
	     hint++) {
		writer_put(writer, STYLE_STRONG, hint->key);
		writer_skip(writer, STYLE_PLAIN, 1);
		writer_put(writer, STYLE_PLAIN, hint->text);
		writer_skip(writer, STYLE_PLAIN, MIN(2, writer->end - writer->x));
	}
}

static void draw_keys(struct ui *ui, int y)
{
	static const struct hint typing[] = { { "Enter", "keep" }, { "Esc", "clear" }, {} };
	const char *text = ui->page == ui->page_below ? ui_filter(ui) : "";
	bool hides = ui->page == PAGE_ROWS && ui->model && (text[0] || ui->order.hide_idle);
	struct line_writer writer = writer_on(y);

	if (ui->is_typing || text[0]) {
		writer_put(&writer, STYLE_NOTABLE, "Filter: ");
		writer_put(&writer, STYLE_STRONG, text);
		writer_skip(&writer, STYLE_SELECTED, ui->is_typing);
		writer_skip(&writer, STYLE_PLAIN, 2 - ui->is_typing);
	}
	if (hides) {
		AUTO_FREE char *count =
			xasprintf("%zu of %zu rows%s  ", ui->rows.count, ui->model->row_count,
				  ui->order.hide_idle ? ", no idle" : "");

		writer_put(&writer, STYLE_NOTABLE, count);
	}
	draw_hints(&writer, ui->is_typing ? typing : hints_of(ui));
}

/* A message stays until a key, and a little while in any case. Returns its first line. */
static int draw_message(const struct ui *ui, int end)
{
	u64 time_ns;
	const char *text = log_buffer_message(&time_ns);

	if (!text[0] || (ui->key_ns > time_ns && now_ns() - time_ns > MESSAGE_NS) ||
	    ui->page == PAGE_LOG)
		return end;

	const char *starts[MAX_MESSAGE_LINES + 1] = { text };
	int count = 0, most = LINES >= LINES_FOR_ALL ? MAX_MESSAGE_LINES : 1;

	/* A character has no more columns than bytes. */
	for (; *starts[count]; count++) {
		const char *rest = starts[count];
		bool is_last = count + 1 == most || strlen(rest) <= (size_t)COLS;
		const char *blank = is_last ? NULL : memrchr(rest, ' ', COLS + 1);

		starts[count + 1] = blank ? blank + 1 : rest + strlen(rest);
	}
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *part =
			allocated(strndup(starts[i], starts[i + 1] - starts[i] - (i + 1 < count)));
		struct line_writer writer = writer_on(end - count + i);

		writer_put(&writer, STYLE_NOTABLE, part);
	}
	return end - count;
}

void draw_screen(struct ui *ui)
{
	static void (*const pages[PAGES])(struct ui *, int, int) = {
		[PAGE_ROWS] = draw_rows,
		[PAGE_DETAIL] = draw_detail,
		[PAGE_LOG] = draw_log,
		[PAGE_HELP] = draw_help,
	};
	int end = LINES;

	erase();

	int y = draw_header(ui);

	if (LINES >= LINES_FOR_KEYS) {
		draw_keys(ui, --end);
		end = draw_message(ui, end);
	}
	pages[ui->page](ui, y, end);
	refresh();
}
