/* One row, and below it its functions or its call tree. */
#include "cli/top/screen/pages.h"

#define SHARE_WIDTH 7
#define TIME_WIDTH 9
#define MODULE_WIDTH 18
#define COLS_FOR_SAMPLES 100
#define COLS_FOR_MODULE 72
#define COLS_FOR_TIME 50
#define LINES_FOR_ROW 8

static void draw_headings(const struct ui *ui, int y)
{
	const struct detail *detail = &ui->detail;
	bool by_total = detail->is_tree || detail->by_total;
	AUTO_FREE char *self = xasprintf("SELF%%%s", by_total ? "" : writer_symbol(SYMBOL_FALLS));
	AUTO_FREE char *total = xasprintf("TOTAL%%%s", by_total ? writer_symbol(SYMBOL_FALLS) : "");
	struct line_writer writer = writer_on(y);

	writer_right(&writer, by_total ? STYLE_HEADING : STYLE_SORTED, self, SHARE_WIDTH);
	writer_right(&writer, by_total ? STYLE_SORTED : STYLE_HEADING, total, SHARE_WIDTH + 1);
	if (COLS >= COLS_FOR_TIME)
		writer_right(&writer, STYLE_HEADING, by_total ? "TOTAL" : "SELF", TIME_WIDTH);
	if (COLS >= COLS_FOR_SAMPLES)
		writer_right(&writer, STYLE_HEADING, "SAMPLES", TIME_WIDTH);
	writer_skip(&writer, STYLE_HEADING, 2);
	if (detail->is_tree || COLS < COLS_FOR_MODULE) {
		writer_put(&writer, STYLE_HEADING, detail->is_tree ? "CALL TREE" : "FUNCTION");
	} else {
		writer_left(&writer, STYLE_HEADING, "FUNCTION", COLS - writer.x - MODULE_WIDTH);
		writer_put(&writer, STYLE_HEADING, "MODULE");
	}
	writer_skip(&writer, STYLE_HEADING, INT_MAX);
}

static void draw_figures(struct line_writer *writer, const struct ui *ui, const struct line *line)
{
	const struct view *view = ui->model->view;
	struct weight sorted = ui->detail.is_tree || ui->detail.by_total ? line->total : line->self;

	writer_right(writer, weight_is_zero(line->self) ? STYLE_FAINT : STYLE_STRONG,
		     number_percent(view_share(view, line->self, ui->detail.whole), 1).text,
		     SHARE_WIDTH);
	writer_right(writer, STYLE_PLAIN,
		     number_percent(view_share(view, line->total, ui->detail.whole), 1).text,
		     SHARE_WIDTH + 1);
	if (COLS >= COLS_FOR_TIME)
		writer_right(writer, STYLE_PLAIN, view_amount(view, sorted).text, TIME_WIDTH);
	if (COLS >= COLS_FOR_SAMPLES)
		writer_right(writer, STYLE_PLAIN, number_count(line->total.count).text, TIME_WIDTH);
	writer_skip(writer, STYLE_PLAIN, 2);
}

/* The tree slides to the left so far that the selected line keeps half of the room. */
static void draw_branch(struct line_writer *writer, const struct line *line,
			const struct line *selected)
{
	int room = writer->end - writer->x, slide = MAX((int)selected->depth - room / 2, 0);
	int indent = (int)line->depth - slide;
	bool is_off = indent < 0 || indent > room * 3 / 4;
	AUTO_FREE char *depth = xasprintf("[%u] ", line->depth);

	writer_skip(writer, STYLE_PLAIN, MIN(indent, room * 3 / 4));
	writer_put(writer, STYLE_FAINT, is_off ? depth : "");
	writer_left(
		writer, STYLE_FAINT,
		line->branch == BRANCH_NONE
			? ""
			: writer_symbol(line->branch == BRANCH_OPEN ? SYMBOL_OPEN : SYMBOL_CLOSED),
		2);
	writer_put(writer, style_of_kind(line->kind), line->label);
}

static void draw_line(struct line_writer writer, const struct ui *ui, const struct line *line)
{
	draw_figures(&writer, ui, line);
	if (ui->detail.is_tree) {
		draw_branch(&writer, line, ui_line(ui));
	} else if (COLS < COLS_FOR_MODULE) {
		writer_put(&writer, style_of_kind(line->kind), line->label);
	} else {
		writer_left(&writer, style_of_kind(line->kind), line->label,
			    COLS - writer.x - MODULE_WIDTH - 1);
		writer_skip(&writer, STYLE_PLAIN, 1);
		writer_put(&writer, STYLE_FAINT, line->module);
	}
	writer_skip(&writer, STYLE_PLAIN, INT_MAX);
}

static const char *why_no_lines(const struct ui *ui, const struct row *row)
{
	if (!row)
		return "It is not there at this time; the key , goes back in time.";
	if (!weight_is_zero(ui->detail.whole))
		return "No function matches the filter; Esc clears it.";
	return profile_is_wall(ui->model->view->profile) || !ui->player.live
		       ? "No samples in this span; + makes it longer."
		       : "No samples in this span; + makes it longer, and --wall shows waits.";
}

void draw_detail(struct ui *ui, int y, int end)
{
	const struct row *row = ui_row(ui);
	struct pane *pane = &ui->panes[PAGE_DETAIL];

	if (row && end - y >= LINES_FOR_ROW) {
		draw_lone_row(ui, row, y);
		y += 2;
	} else if (end - y > 2) {
		writer_put((struct line_writer[]){ writer_on(y++) }, STYLE_STRONG, ui->open_title);
	}
	if (end - y > 1)
		draw_headings(ui, y++);
	pane_fit(pane, end - y);
	if (!pane->count && y < end)
		writer_put((struct line_writer[]){ writer_on(y) }, STYLE_FAINT,
			   why_no_lines(ui, row));
	for (size_t i = pane->top; i < pane->count && y < end; i++) {
		struct line_writer writer = writer_on(y++);

		writer.is_selected = i == pane->at;
		draw_line(writer, ui, &ui->detail.lines.items[i]);
	}
}
