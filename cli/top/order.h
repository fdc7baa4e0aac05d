/* Which of a table model's rows are shown, and in what order. */
#pragma once

#include "cli/top/table_model.h"

#define FILTER_SIZE 128

/* From left to right. */
enum field {
	FIELD_ID, /* the tid, or a group's number of threads */
	FIELD_NAME,
	FIELD_PID,
	FIELD_PROCESS,
	FIELD_CPU, /* in a memory recording, the growth */
	FIELD_RUNQUEUE,
	FIELD_SWITCHES,
	FIELD_BLOCKED,
	FIELD_TREND,
	FIELD_FUNCTION,
	FIELDS,
};

struct order {
	enum field field; /* figures fall, and names and ids rise */
	bool reversed;
	bool hide_idle;
	char filter[FILTER_SIZE];
};

typedef VECTOR(const struct row *) row_list;

/* The words that --sort takes, by enum field and up to a NULL. */
extern const char *const field_names[];

/* Whether the greatest comes first. */
bool order_falls(const struct order *order, enum grouping grouping);

/* Whether a row is shown. */
bool order_shows(const struct order *order, const struct row *row);

/* Makes `rows` the list of those that are. */
void order_rows(const struct order *order, const struct table_model *model, row_list *rows);
