/* A table on stdout: aligned for people, or as a JSON array with an object for each row. */
#pragma once

#include <math.h>

#include "lib/base/alloc.h"

enum column_type {
	COLUMN_TEXT,
	COLUMN_FLAG,
	COLUMN_COUNT,
	COLUMN_TIME,
	COLUMN_VALUE, /* a time; with `in_bytes` a size, whose key has _bytes in place of _ns */
	COLUMN_BYTES,
	COLUMN_SHARE, /* from 0 to 1 */
	COLUMN_RATIO,
	COLUMN_PROBABILITY,
	COLUMN_TITLE, /* text that gets twice the room of other text, and is cut in the middle */
};

struct column {
	const char *key;     /* in JSON, or NULL to leave it out there */
	const char *heading; /* for people, or NULL likewise */
	enum column_type type;
	u8 drop_order;	/* on a narrow terminal the highest goes first, and 0 never */
	bool is_change; /* people see its sign */
};

/* The value of a cell that has none: null in JSON. People do not see a column of only these. */
#define NO_NUMBER ((double)NAN)

struct table {
	const struct column *columns;
	size_t column_count;
	bool in_bytes; /* see COLUMN_VALUE */
	bool json;
	size_t filled;	      /* cells so far */
	VECTOR(char *) cells; /* of the visible columns, until they are flushed */
};

/* An empty table with an array of columns. */
#define TABLE_OF(array, as_json)                                                                   \
	((struct table){ .columns = (array), .column_count = ARRAY_SIZE(array), .json = (as_json) })

/* Each fills the next cell, row by row. The text is raw, and may be NULL. */
void table_text(struct table *table, const char *text);
void table_number(struct table *table, double value);

/* Prints the rows so far under their headings, fitted to the terminal. Nothing in JSON. */
void table_flush(struct table *table);

/* Ends the table and frees it. */
void table_finish(struct table *table);

/* Prints a line for people, which may quote raw text; bold, where stdout shows that. */
void print_title(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, plain. */
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);
