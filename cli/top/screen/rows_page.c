/* The table of threads or groups. */
#include <math.h>

#include <string.h>

#include "cli/print/label.h"
#include "cli/top/caption.h"
#include "cli/top/screen/pages.h"

#define GAP 1
#define BYTES_WIDTH 8
#define LOAD_WIDTH 6
#define REASON_WIDTH 9
#define LEAST_NAME_WIDTH 8
#define FAIR_NAME_WIDTH 15
#define FAIR_TITLE_WIDTH 48
#define LEAST_FUNCTION_WIDTH 18
#define FAIR_FUNCTION_WIDTH 24
#define WIDE_FUNCTION_WIDTH 36
#define LEAST_TREND_WIDTH 10

/* Loads from which a figure is coloured. */
#define BUSY 0.5
#define SATURATED 0.9
#define DELAYED 0.05
#define STARVED 0.25

/* A column that is left out has the width 0. */
struct layout {
	int widths[FIELDS];
	int spare;
};

/* The name of a row is then that of its process or unit, and it has no other. */
static bool is_by_process_or_unit(const struct ui *ui)
{
	return ui->settings.grouping == GROUP_PROCESS || ui->settings.grouping == GROUP_UNIT;
}

/* A title or a unit keeps its end. */
static void draw_process(struct line_writer *writer, enum style style, const char *text, int width)
{
	AUTO_FREE char *cut = strlen(text) > FAIR_NAME_WIDTH ? label_fit_ends(text, width) : NULL;

	writer_left(writer, style, cut ?: text, width);
}

bool rows_have(const struct ui *ui, enum field field)
{
	const struct profile *profile = ui->model->view->profile;

	if (field == FIELD_PID || field == FIELD_PROCESS)
		return ui->has_processes && (field == FIELD_PID || !is_by_process_or_unit(ui));
	if (field == FIELD_RUNQUEUE || field == FIELD_SWITCHES)
		return ui->player.live || profile->usage.count;
	return field != FIELD_BLOCKED || profile_is_wall(profile);
}

static const char *heading_of(const struct ui *ui, enum field field, int width)
{
	static const char *const names[] = { [GROUP_THREAD] = "THREAD",
					     [GROUP_NAME] = "NAME",
					     [GROUP_POOL] = "POOL",
					     [GROUP_PROCESS] = "PROCESS",
					     [GROUP_UNIT] = "UNIT" };
	static const char *const headings[FIELDS] = {
		[FIELD_ID] = "TID",	     [FIELD_PID] = "PID",
		[FIELD_PROCESS] = "PROCESS", [FIELD_CPU] = "CPU%",
		[FIELD_RUNQUEUE] = "RUNQ%",  [FIELD_SWITCHES] = "SW/S",
		[FIELD_BLOCKED] = "BLOCK%",  [FIELD_FUNCTION] = "HOTTEST FUNCTION",
	};

	if (field == FIELD_ID && ui->settings.grouping != GROUP_THREAD)
		return "THR";
	if (field == FIELD_CPU && profile_is_memory(ui->model->view->profile))
		return "GROWN";
	if (field == FIELD_TREND && ui->model->trend_ns != MINUTE_NS)
		return "THE SPAN";
	if (field == FIELD_TREND)
		return width > LEAST_TREND_WIDTH ? "LAST MINUTE" : "MINUTE";
	return field == FIELD_NAME ? names[ui->settings.grouping] : headings[field];
}

/* Widens a column, or adds it, if there is room for all of that. */
static void grant(struct layout *layout, const struct ui *ui, enum field field, int width)
{
	int cost = width - layout->widths[field] + (layout->widths[field] ? 0 : GAP);

	if (width <= layout->widths[field] || cost > layout->spare || !rows_have(ui, field))
		return;
	layout->widths[field] = width;
	layout->spare -= cost;
}

static void grant_up_to(struct layout *layout, const struct ui *ui, enum field field, int width)
{
	if (layout->widths[field])
		grant(layout, ui, field, MIN(width, layout->widths[field] + layout->spare));
}

static struct layout lay_out(const struct ui *ui)
{
	int id = MAX(ui->id_width, 4), name = MAX(ui->name_width, LEAST_NAME_WIDTH);
	int process = MAX(ui->process_width, LEAST_NAME_WIDTH);
	const int least[FIELDS] = {
		[FIELD_ID] = ui->settings.grouping == GROUP_THREAD ? id : 5,
		[FIELD_NAME] = LEAST_NAME_WIDTH,
		[FIELD_PID] = id,
		[FIELD_PROCESS] = LEAST_NAME_WIDTH,
		[FIELD_CPU] =
			profile_is_memory(ui->model->view->profile) ? BYTES_WIDTH : LOAD_WIDTH,
		[FIELD_RUNQUEUE] = LOAD_WIDTH,
		[FIELD_SWITCHES] = LOAD_WIDTH,
		[FIELD_BLOCKED] = LOAD_WIDTH + 1 + GAP + REASON_WIDTH,
		[FIELD_TREND] = LEAST_TREND_WIDTH,
		[FIELD_FUNCTION] = LEAST_FUNCTION_WIDTH,
	};
	/* The most needed first; what the rows are sorted by is always among them. */
	const enum field needed[] = {
		FIELD_NAME,	FIELD_CPU,	ui->order.field, FIELD_ID,
		FIELD_FUNCTION, FIELD_RUNQUEUE, FIELD_TREND,	 FIELD_BLOCKED
	};
	struct layout layout = { .spare = COLS + GAP };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		grant(&layout, ui, needed[i], least[needed[i]]);
	grant_up_to(&layout, ui, FIELD_NAME, MIN(name, LEAST_NAME_WIDTH + 4));
	grant(&layout, ui, FIELD_PROCESS, least[FIELD_PROCESS]);
	grant_up_to(&layout, ui, FIELD_NAME, MIN(name, FAIR_NAME_WIDTH));
	grant_up_to(&layout, ui, FIELD_FUNCTION, FAIR_FUNCTION_WIDTH);
	if (is_by_process_or_unit(ui))
		grant_up_to(&layout, ui, FIELD_NAME, MIN(name, FAIR_TITLE_WIDTH));
	grant(&layout, ui, FIELD_TREND, TREND_STEPS / 5);
	grant_up_to(&layout, ui, FIELD_PROCESS, MIN(process, FAIR_TITLE_WIDTH));
	grant(&layout, ui, FIELD_TREND, TREND_STEPS / 4);
	grant(&layout, ui, FIELD_TREND, TREND_STEPS / 3);
	grant_up_to(&layout, ui, FIELD_FUNCTION, WIDE_FUNCTION_WIDTH);
	grant(&layout, ui, FIELD_PID, id);
	grant(&layout, ui, FIELD_SWITCHES, LOAD_WIDTH);
	grant(&layout, ui, FIELD_TREND, TREND_STEPS / 2);
	grant_up_to(&layout, ui, FIELD_NAME, MIN(name, 2 * FAIR_NAME_WIDTH));
	grant(&layout, ui, FIELD_TREND, TREND_STEPS);
	grant_up_to(&layout, ui, FIELD_FUNCTION, COLS);
	return layout;
}

static bool is_on_the_right(enum field field)
{
	return field == FIELD_ID || field == FIELD_PID ||
	       (field >= FIELD_CPU && field <= FIELD_BLOCKED);
}

static void draw_headings(const struct ui *ui, const struct layout *layout, int y, bool marks_order)
{
	const char *arrow = writer_symbol(
		order_falls(&ui->order, ui->settings.grouping) ? SYMBOL_FALLS : SYMBOL_RISES);
	struct line_writer writer = writer_on(y);

	for (enum field field = 0; field < FIELDS; field++) {
		int width =
			layout->widths[field] - (field == FIELD_BLOCKED ? GAP + REASON_WIDTH : 0);
		bool is_sorted = marks_order && field == ui->order.field;
		enum style style = is_sorted ? STYLE_SORTED : STYLE_HEADING;

		if (width <= 0)
			continue;

		AUTO_FREE char *text =
			xasprintf("%s%s", heading_of(ui, field, width), is_sorted ? arrow : "");

		(is_on_the_right(field) ? writer_right : writer_left)(&writer, style, text, width);
		if (field == FIELD_BLOCKED)
			writer_left(&writer, STYLE_HEADING, " ON", GAP + REASON_WIDTH);
		writer_skip(&writer, STYLE_HEADING, GAP);
	}
	writer_skip(&writer, STYLE_HEADING, INT_MAX);
}

static void draw_load(struct line_writer *writer, double load, double notable, double bad,
		      int width)
{
	enum style style = load >= bad ? STYLE_BAD : load >= notable ? STYLE_NOTABLE : STYLE_PLAIN;

	writer_right(writer, load > 0 ? style : STYLE_FAINT, caption_load(load).text, width);
}

static void draw_count(struct line_writer *writer, enum style style, double count, int width)
{
	struct number number = isnan(count) ? (struct number){ "-" } : number_plain(round(count));

	if (writer_width(number.text) > width)
		snprintf(number.text, sizeof(number.text), "%.0fk", count / 1000);
	writer_right(writer, style, number.text, width);
}

/* What a sparkline reaches at full height: one CPU, or the peak of a busier group or of growth. */
static double trend_top(const struct row *row)
{
	bool is_growth = !isnan(row->grown) && row->trend_sum > 0;
	double top = is_growth ? 0 : 1;

	for (int i = 0; (is_growth || !row->tid) && i < TREND_STEPS; i++)
		top = MAX(top, row->trend[i]);
	return top;
}

static void draw_hottest(struct line_writer *writer, const struct row *row)
{
	char share[16];

	if (row->gone)
		writer_put(writer, STYLE_FAINT, "(ended) ");
	if (!row->hottest)
		return;
	snprintf(share, sizeof(share), "%3.0f%% ", 100 * row->hottest_share);
	if (!row->gone)
		writer_put(writer, STYLE_FAINT, share);
	writer_put(writer, style_of_kind(row->hottest_kind), row->hottest);
}

static void draw_cell(struct line_writer *writer, const struct row *row, enum field field,
		      int width)
{
	enum style style = row->idle || row->gone ? STYLE_FAINT : STYLE_PLAIN;
	double threads = MAX(row->threads, 1);

	switch (field) {
	case FIELD_ID:
		draw_count(writer, style, row->threads ? (double)(row->tid ?: row->threads) : NAN,
			   width);
		break;
	case FIELD_NAME:
		if (row->name == row->process || (row->group->thread && !row->process[0]))
			draw_process(writer, style, row->name, width);
		else
			writer_left(writer, style, row->name, width);
		break;
	case FIELD_PID:
		draw_count(writer, style, row->pid ? (double)row->pid : NAN, width);
		break;
	case FIELD_PROCESS:
		draw_process(writer, style, row->process, width);
		break;
	case FIELD_CPU:
		if (!isnan(row->grown))
			writer_right(writer, row->grown > 0 ? STYLE_PLAIN : STYLE_FAINT,
				     number_bytes(row->grown).text, width);
		else
			draw_load(writer, row->cpu, BUSY, SATURATED * threads, width);
		break;
	case FIELD_RUNQUEUE:
		draw_load(writer, row->runqueue, DELAYED * threads, STARVED * threads, width);
		break;
	case FIELD_SWITCHES:
		draw_count(writer, style, row->switches, width);
		break;
	case FIELD_BLOCKED:
		draw_load(writer, row->blocked, INFINITY, INFINITY, width - GAP - REASON_WIDTH);
		writer_skip(writer, style, GAP);
		writer_left(writer, style, row->reason ?: "", REASON_WIDTH);
		break;
	case FIELD_TREND:
		writer_sparkline(writer, row->trend, TREND_STEPS, width, trend_top(row));
		break;
	default:
		draw_hottest(writer, row);
	}
}

static void draw_row(struct line_writer writer, const struct layout *layout, const struct row *row)
{
	for (enum field field = 0; field < FIELDS; field++) {
		if (!layout->widths[field])
			continue;
		draw_cell(&writer, row, field, layout->widths[field]);
		writer_skip(&writer, STYLE_PLAIN, GAP);
	}
	writer_skip(&writer, STYLE_PLAIN, INT_MAX);
}

void draw_lone_row(const struct ui *ui, const struct row *row, int y)
{
	struct layout layout = lay_out(ui);

	draw_headings(ui, &layout, y, false);
	draw_row(writer_on(y + 1), &layout, row);
}

static const char *why_no_rows(const struct ui *ui)
{
	if (!ui->model || !view_duration(ui->model->view))
		return ui->feed->state == FEED_RUNNING ? "Waiting for the first samples."
						       : "Nothing to show.";
	if (ui->model->row_count)
		return ui->order.filter[0] ? "No row matches the filter; Esc clears it."
					   : "All are idle; i shows them.";
	return ui->player.held.profile ? "No thread was seen at this time."
				       : "The target has no threads now.";
}

void draw_rows(struct ui *ui, int y, int end)
{
	struct layout layout = ui->model ? lay_out(ui) : (struct layout){};
	struct pane *pane = &ui->panes[PAGE_ROWS];

	if (ui->model && end - y > 1)
		draw_headings(ui, &layout, y++, true);
	pane_fit(pane, end - y);
	if (!pane->count && y < end)
		writer_put((struct line_writer[]){ writer_on(y) }, STYLE_FAINT, why_no_rows(ui));
	for (size_t i = pane->top; i < pane->count && y < end; i++) {
		struct line_writer writer = writer_on(y++);

		writer.is_selected = i == pane->at;
		draw_row(writer, &layout, ui->rows.items[i]);
	}
}
