#include "cli/top/screen/ui.h"

#include <string.h>

#include "cli/top/screen/line_writer.h"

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

	ui->has_processes |= ui->model->has_processes;
	for (size_t i = 0; i < ui->model->row_count; i++) {
		const struct row *row = &ui->model->rows[i];
		int name_width = writer_width(row->name),
		    process_width = writer_width(row->process);

		ui->name_width = MAX(ui->name_width, name_width);
		ui->process_width = MAX(ui->process_width, process_width);
		highest_id = MAX(highest_id, MAX(row->tid, row->pid));
	}
	ui->id_width = MAX(ui->id_width, (int)strlen(number_plain(highest_id).text));
}

static void renew_model(struct ui *ui, struct timeline *timeline, u64 boundary_ns)
{
	struct table_model *model = table_model_new(
		timeline, timeline_span(timeline, boundary_ns, ui->span_ns), ui->settings);

	ui->needs_model = false;
	ui->needs_lists = true;
	table_model_free(ui->model);
	ui->model = model;
	ui->tried_ns = boundary_ns;
	if (model)
		measure_names(ui);
}

bool ui_refresh(struct ui *ui)
{
	struct timeline *timeline = player_timeline(&ui->player);

	if (timeline->profile && (ui->needs_model || ui->tried_ns != player_boundary(&ui->player)))
		renew_model(ui, timeline, player_boundary(&ui->player));
	if (!ui->needs_lists)
		return false;
	ui->needs_lists = false;
	ui->rows.count = 0;
	if (ui->model)
		order_rows(&ui->order, ui->model, &ui->rows);
	find_selection(ui, PAGE_ROWS, ui->rows.count);
	detail_fill(&ui->detail, ui->model, ui->page_below == PAGE_DETAIL ? ui_row(ui) : NULL,
		    ui->detail_filter);
	find_selection(ui, PAGE_DETAIL, ui->detail.lines.count);
	return true;
}

const struct row *ui_row(const struct ui *ui)
{
	if (ui->page_below == PAGE_DETAIL)
		return ui->model ? table_model_find(ui->model, ui->open_key) : NULL;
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
	table_model_free(ui->model);
	free(ui->rows.items);
	free(ui->open_title);
	detail_release(&ui->detail);
}
