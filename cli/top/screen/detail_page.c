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
	AUTO_FREE char *self = xasprintf("SELF%%%s", by_total ? "" : pen_symbol(SYMBOL_FALLS));
	AUTO_FREE char *total = xasprintf("TOTAL%%%s", by_total ? pen_symbol(SYMBOL_FALLS) : "");
	struct pen pen = pen_on(y);

	pen_right(&pen, by_total ? STYLE_HEADING : STYLE_SORTED, self, SHARE_WIDTH);
	pen_right(&pen, by_total ? STYLE_SORTED : STYLE_HEADING, total, SHARE_WIDTH + 1);
	if (COLS >= COLS_FOR_TIME)
		pen_right(&pen, STYLE_HEADING, by_total ? "TOTAL" : "SELF", TIME_WIDTH);
	if (COLS >= COLS_FOR_SAMPLES)
		pen_right(&pen, STYLE_HEADING, "SAMPLES", TIME_WIDTH);
	pen_skip(&pen, STYLE_HEADING, 2);
	if (detail->is_tree || COLS < COLS_FOR_MODULE) {
		pen_write(&pen, STYLE_HEADING, detail->is_tree ? "CALL TREE" : "FUNCTION");
	} else {
		pen_left(&pen, STYLE_HEADING, "FUNCTION", COLS - pen.x - MODULE_WIDTH);
		pen_write(&pen, STYLE_HEADING, "MODULE");
	}
	pen_skip(&pen, STYLE_HEADING, INT_MAX);
}

static void draw_figures(struct pen *pen, const struct ui *ui, const struct line *line)
{
	const struct view *view = ui->sheet->view;
	struct weight sorted = ui->detail.is_tree || ui->detail.by_total ? line->total : line->self;

	pen_right(pen, weight_is_zero(line->self) ? STYLE_FAINT : STYLE_STRONG,
		  number_percent(view_share(view, line->self, ui->detail.whole), 1).text,
		  SHARE_WIDTH);
	pen_right(pen, STYLE_PLAIN,
		  number_percent(view_share(view, line->total, ui->detail.whole), 1).text,
		  SHARE_WIDTH + 1);
	if (COLS >= COLS_FOR_TIME)
		pen_right(pen, STYLE_PLAIN, view_amount(view, sorted).text, TIME_WIDTH);
	if (COLS >= COLS_FOR_SAMPLES)
		pen_right(pen, STYLE_PLAIN, number_count(line->total.count).text, TIME_WIDTH);
	pen_skip(pen, STYLE_PLAIN, 2);
}

/* The tree slides to the left so far that the selected line keeps half of the room. */
static void draw_branch(struct pen *pen, const struct line *line, const struct line *selected)
{
	int room = pen->end - pen->x, slide = MAX((int)selected->depth - room / 2, 0);
	int indent = (int)line->depth - slide;
	bool is_off = indent < 0 || indent > room * 3 / 4;
	AUTO_FREE char *depth = xasprintf("[%u] ", line->depth);

	pen_skip(pen, STYLE_PLAIN, MIN(indent, room * 3 / 4));
	pen_write(pen, STYLE_FAINT, is_off ? depth : "");
	pen_left(pen, STYLE_FAINT,
		 line->branch == BRANCH_NONE
			 ? ""
			 : pen_symbol(line->branch == BRANCH_OPEN ? SYMBOL_OPEN : SYMBOL_CLOSED),
		 2);
	pen_write(pen, style_of_kind(line->kind), line->label);
}

static void draw_line(struct pen pen, const struct ui *ui, const struct line *line)
{
	draw_figures(&pen, ui, line);
	if (ui->detail.is_tree) {
		draw_branch(&pen, line, ui_line(ui));
	} else if (COLS < COLS_FOR_MODULE) {
		pen_write(&pen, style_of_kind(line->kind), line->label);
	} else {
		pen_left(&pen, style_of_kind(line->kind), line->label,
			 COLS - pen.x - MODULE_WIDTH - 1);
		pen_skip(&pen, STYLE_PLAIN, 1);
		pen_write(&pen, STYLE_FAINT, line->module);
	}
	pen_skip(&pen, STYLE_PLAIN, INT_MAX);
}

static const char *why_no_lines(const struct ui *ui, const struct row *row)
{
	if (!row)
		return "It is not there at this time; the key , goes back in time.";
	if (!weight_is_zero(ui->detail.whole))
		return "No function matches the filter; Esc clears it.";
	return ui->sheet->view->profile->wall || !ui->player.live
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
		pen_write((struct pen[]){ pen_on(y++) }, STYLE_STRONG, ui->open_title);
	}
	if (end - y > 1)
		draw_headings(ui, y++);
	pane_fit(pane, end - y);
	if (!pane->count && y < end)
		pen_write((struct pen[]){ pen_on(y) }, STYLE_FAINT, why_no_lines(ui, row));
	for (size_t i = pane->top; i < pane->count && y < end; i++) {
		struct pen pen = pen_on(y++);

		pen.is_selected = i == pane->at;
		draw_line(pen, ui, &ui->detail.lines.items[i]);
	}
}
