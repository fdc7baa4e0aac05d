#include "cli/top/order.h"

#include <math.h>
#include <string.h>

const char *const field_names[FIELDS + 1] = {
	[FIELD_ID] = "tid",
	[FIELD_NAME] = "name",
	[FIELD_PID] = "pid",
	[FIELD_PROCESS] = "process",
	[FIELD_CPU] = "cpu",
	[FIELD_RUNQUEUE] = "runqueue",
	[FIELD_SWITCHES] = "switches",
	[FIELD_BLOCKED] = "blocked",
	[FIELD_TREND] = "minute",
	[FIELD_FUNCTION] = "function",
};

struct sorting {
	enum field field;
	bool falls;
};

bool order_falls(const struct order *order, enum grouping grouping)
{
	bool is_figure = (order->field >= FIELD_CPU && order->field <= FIELD_TREND) ||
			 (order->field == FIELD_ID && grouping != GROUP_THREAD);

	return is_figure != order->reversed;
}

static bool is_id(const char *text, u32 id)
{
	return id && strstr(number_plain(id).text, text) != NULL;
}

bool order_shows(const struct order *order, const struct row *row)
{
	const char *text = order->filter;

	if (order->hide_idle && row->idle)
		return false;
	return strcasestr(row->name, text) || strcasestr(row->process, text) ||
	       strcasestr(row->hottest ?: "", text) || is_id(text, row->tid) ||
	       is_id(text, row->pid);
}

static int compare_figures(double a, double b)
{
	return COMPARE(isnan(a) ? -1 : a, isnan(b) ? -1 : b);
}

static int compare_field(enum field field, const struct row *a, const struct row *b)
{
	switch (field) {
	case FIELD_ID:
		return COMPARE(a->tid, b->tid) ?: COMPARE(a->threads, b->threads);
	case FIELD_NAME:
		return strverscmp(a->name, b->name);
	case FIELD_PID:
		return COMPARE(a->pid, b->pid);
	case FIELD_PROCESS:
		return strverscmp(a->process, b->process);
	case FIELD_RUNQUEUE:
		return compare_figures(a->runqueue, b->runqueue);
	case FIELD_SWITCHES:
		return compare_figures(a->switches, b->switches);
	case FIELD_BLOCKED:
		return compare_figures(a->blocked, b->blocked);
	case FIELD_TREND:
		return COMPARE(a->trend_sum, b->trend_sum);
	case FIELD_FUNCTION:
		return strverscmp(a->hottest ?: "", b->hottest ?: "");
	default:
		return compare_figures(a->grown, b->grown) ?: COMPARE(a->cpu_ns, b->cpu_ns);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(const struct row *const *)left,
			 *b = *(const struct row *const *)right;
	const struct sorting *sorting = context;
	int order = compare_field(sorting->field, a, b);

	if (sorting->field == FIELD_FUNCTION && !a->hottest != !b->hottest)
		return a->hottest ? -1 : 1;
	if (order)
		return sorting->falls ? -order : order;
	return compare_field(FIELD_CPU, b, a) ?: compare_field(FIELD_TREND, b, a) ?: COMPARE(a->tid, b->tid) ?: COMPARE(a, b);
}

void order_rows(const struct order *order, const struct table_model *model, row_list *rows)
{
	struct sorting sorting = { order->field, order_falls(order, model->view->grouping) };

	rows->count = 0;
	for (size_t i = 0; i < model->row_count; i++)
		if (order_shows(order, &model->rows[i]))
			VECTOR_PUSH(rows, &model->rows[i]);
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &sorting);
}
