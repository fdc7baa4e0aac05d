#include "cli/top/screen/ui.h"

#include <string.h>

#include "cli/top/screen/pen.h"

static u64 key_at(const struct ui *ui, enum page page, size_t at)
{
	return page == PAGE_ROWS ? ui->rows.items[at]->key : ui->detail.lines.items[at].key;
}

static void find_selection(struct ui *ui, enum page page, size_t count)
{
	struct pane *pane = &ui->panes[page];

	pane->count = count;
	for (size_t i = 0; pane->follows && i < count; i++)
		if (key_at(ui, page, i) == pane->key)
			pane->at = i;
	pane->at = MIN(pane->at, count - (count > 0));
}

/* Columns only grow, or they would jump as threads come and go. */
static void measure_names(struct ui *ui)
{
	u32 highest_id = 0;

	ui->has_processes |= ui->sheet->has_processes;
	for (size_t i = 0; i < ui->sheet->row_count; i++) {
		const struct row *row = &ui->sheet->rows[i];
		int name_width = pen_width(row->name), process_width = pen_width(row->process);

		ui->name_width = MAX(ui->name_width, name_width);
		ui->process_width = MAX(ui->process_width, process_width);
		highest_id = MAX(highest_id, MAX(row->tid, row->pid));
	}
	ui->id_width = MAX(ui->id_width, (int)strlen(number_plain(highest_id).text));
}

static void renew_sheet(struct ui *ui, struct timeline *timeline, u64 beat_ns)
{
	struct sheet *sheet =
		sheet_new(timeline, timeline_span(timeline, beat_ns, ui->span_ns), ui->settings);

	ui->needs_sheet = false;
	ui->needs_lists = true;
	sheet_free(ui->sheet);
	ui->sheet = sheet;
	ui->tried_ns = beat_ns;
	if (sheet)
		measure_names(ui);
}

bool ui_refresh(struct ui *ui)
{
	struct timeline *timeline = player_timeline(&ui->player);

	if (timeline->profile && (ui->needs_sheet || ui->tried_ns != player_beat(&ui->player)))
		renew_sheet(ui, timeline, player_beat(&ui->player));
	if (!ui->needs_lists)
		return false;
	ui->needs_lists = false;
	ui->rows.count = 0;
	if (ui->sheet)
		order_rows(&ui->order, ui->sheet, &ui->rows);
	find_selection(ui, PAGE_ROWS, ui->rows.count);
	detail_fill(&ui->detail, ui->sheet, ui->page_below == PAGE_DETAIL ? ui_row(ui) : NULL,
		    ui->detail_filter);
	find_selection(ui, PAGE_DETAIL, ui->detail.lines.count);
	return true;
}

const struct row *ui_row(const struct ui *ui)
{
	if (ui->page_below == PAGE_DETAIL)
		return ui->sheet ? sheet_find(ui->sheet, ui->open_key) : NULL;
	return ui->rows.count ? ui->rows.items[ui->panes[PAGE_ROWS].at] : NULL;
}

const struct line *ui_line(const struct ui *ui)
{
	return ui->detail.lines.count ? &ui->detail.lines.items[ui->panes[PAGE_DETAIL].at] : NULL;
}

char *ui_filter(struct ui *ui)
{
	return ui->page_below == PAGE_DETAIL ? ui->detail_filter : ui->order.filter;
}

/* Whoever goes to the very top wants to see what is first, not to follow what was. */
void ui_move(struct ui *ui, ssize_t distance)
{
	struct pane *pane = &ui->panes[ui->page];
	ssize_t last = (ssize_t)pane->count - 1;

	if (last < 0)
		return;
	pane->at = MAX(MIN((ssize_t)pane->at + distance, last), 0);
	pane->follows = pane->at > 0;
	if (ui->page == ui->page_below)
		pane->key = key_at(ui, ui->page, pane->at);
	else
		pane->follows = pane->at < (size_t)last;
}

void pane_fit(struct pane *pane, int height)
{
	size_t room = MAX(height, 1);

	pane->height = (int)room;
	pane->top = MIN(pane->top, MIN(pane->at, pane->count - MIN(pane->count, room)));
	if (pane->at >= pane->top + room)
		pane->top = pane->at - room + 1;
}

void ui_release(struct ui *ui)
{
	player_release(&ui->player);
	sheet_free(ui->sheet);
	free(ui->rows.items);
	free(ui->open_title);
	detail_release(&ui->detail);
}
