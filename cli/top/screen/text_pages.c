/* The pages that have no selection, and only scroll: the keys and the log buffer. */
#include "cli/top/screen/log_buffer.h"
#include "cli/top/screen/pages.h"

#define KEY_WIDTH 18

static const struct {
	const char *keys, *text;
} help[] = {
	{ "Up Down  k j", "select; also PgUp, PgDn, Home and End" },
	{ "Enter", "open a row; find a function in the tree; open a branch" },
	{ "Tab", "switch between a row's functions and its call tree" },
	{ "Left Right  *", "in the tree: close a branch, open it, open all" },
	{ "Esc", "clear the filter, or else go back" },
	{ "/", "filter as you type, by name, id or function" },
	{ "< >  r", "sort by the column to the left or right; reverse" },
	{ "f", "fold by pool, by process, or not at all" },
	{ "i", "hide or show idle rows" },
	{ "u", "hide or show kernel frames" },
	{ "Space", "pause, or go on" },
	{ ", .  Left Right", "a second back or ahead" },
	{ "[ ]  { }", "a minute back or ahead; to the start or the end" },
	{ "+ -", "a longer or shorter span for the figures" },
	{ "s  S", "save the span of the rows shown; save their last minute" },
	{ "o", "messages, and the command's output" },
	{ "q", "go back, or quit; Ctrl-C quits from anywhere" },
	{ "", "" },
	{ "CPU%  RUNQ%", "time on a CPU, and waiting for one, in percent of the span" },
	{ "BLOCK%  ON", "with --wall: time blocked, and mostly on what" },
	{ "SW/S  THR", "context switches a second; threads in the row" },
	{ "GROWN", "of a --memory recording: the growth of resident memory in the span" },
};

/* The pane's items are the places that its first line can have. */
static size_t first_line(struct pane *pane, size_t line_count, int height)
{
	size_t room = MAX(height, 1);

	pane->height = (int)room;
	pane->count = line_count - MIN(line_count, room) + 1;
	return pane->at = MIN(pane->at, pane->count - 1);
}

static int draw_heading(const char *text, int y, int end)
{
	if (end - y < 2)
		return y;
	writer_left((struct line_writer[]){ writer_on(y) }, STYLE_HEADING, text, COLS);
	return y + 1;
}

void draw_help(struct ui *ui, int y, int end)
{
	y = draw_heading("KEYS", y, end);
	for (size_t i = first_line(&ui->panes[PAGE_HELP], ARRAY_SIZE(help), end - y);
	     i < ARRAY_SIZE(help) && y < end; i++) {
		struct line_writer writer = writer_on(y++);

		writer_left(&writer, STYLE_STRONG, help[i].keys, KEY_WIDTH);
		writer_put(&writer, STYLE_PLAIN, help[i].text);
	}
}

void draw_log(struct ui *ui, int y, int end)
{
	struct pane *pane = &ui->panes[PAGE_LOG];
	size_t kept = MIN(log_buffer_count(), LOG_BUFFER_LINES);

	y = draw_heading("MESSAGES AND OUTPUT", y, end);
	if (!pane->follows)
		pane->at = SIZE_MAX;
	if (!kept && y < end)
		writer_put((struct line_writer[]){ writer_on(y) }, STYLE_FAINT, "None so far.");
	for (size_t i = first_line(pane, kept, end - y); i < kept && y < end; i++)
		writer_put((struct line_writer[]){ writer_on(y++) }, STYLE_PLAIN,
			   log_buffer_line(log_buffer_count() - kept + i));
}
