/* The columns that several tables have, each with the function that fills them. */
#pragma once

#include "cli/print/table.h"
#include "cli/view/view.h"

/* Which group a row is about, or NULL for all together; for JSON only. */
#define GROUP_COLUMNS                                                                              \
	{ .key = "group" }, { .key = "pid", .type = COLUMN_COUNT },                                \
		{ .key = "tid", .type = COLUMN_COUNT }, { .key = "process" },                      \
	{                                                                                          \
		.key = "thread"                                                                    \
	}
void put_group_cells(struct table *table, const struct view *view, const struct view_group *group);

/* Which function a row is about. People see its label, and JSON has its parts. */
#define FUNCTION_COLUMNS                                                                           \
	{ .heading = "FUNCTION" }, { .key = "function" },                                          \
		{ .key = "module", .heading = "MODULE", .drop_order = 2 }, { .key = "kind" },      \
		{ .key = "file" }, { .key = "line", .type = COLUMN_COUNT },                        \
	{                                                                                          \
		.heading = "SOURCE", .drop_order = 1                                               \
	}
void put_function_cells(struct table *table, const struct view *view, u32 function);

/* The time and the samples of something itself, and together with what it calls. */
#define WEIGHT_COLUMNS                                                                             \
	{ .key = "self_share", .heading = "SELF%", .type = COLUMN_SHARE },                         \
		{ .key = "self_ns", .heading = "SELF", .type = COLUMN_VALUE },                     \
		{ .key = "self_samples", .type = COLUMN_COUNT },                                   \
		{ .key = "total_share", .heading = "TOTAL%", .type = COLUMN_SHARE },               \
		{ .key = "total_ns", .heading = "TOTAL", .type = COLUMN_VALUE },                   \
	{                                                                                          \
		.key = "samples", .heading = "SAMPLES", .type = COLUMN_COUNT, .drop_order = 3      \
	}
void put_weight_cells(struct table *table, const struct view *view, struct weight self,
		      struct weight total, struct weight whole);

/* A time or bytes as a figure, or NO_NUMBER if the input has only counts. */
static inline double time_cell(const struct view *view, double ns)
{
	return view->timed ? view_figure(view, ns) : NO_NUMBER;
}
