/* The listings of "thprofctl annotate". */
#pragma once

#include "cli/analysis/line_costs.h"
#include "cli/print/table.h"
#include "cli/sources/code/source_finder.h"

/* One function, in one group or in all. */
struct listing {
	const struct view *view;
	const struct view_group *group; /* or NULL */
	u32 function;
	const char *label;
	const struct annotation *annotation;
	struct source_finder *finder;
	bool json;
	u32 context; /* lines or instructions around each that has samples */
	const char *objdump;
};

/* The tables that the two below fill, which one JSON array spans. Finish them. */
struct table source_table(bool json);
struct table assembly_table(bool json);

/* Each returns 0, or a negative errno after it has logged why the function has no such listing. */
int print_source(const struct listing *listing, struct table *table);
int print_assembly(const struct listing *listing, struct table *table);

/* What the two share: */

/* The first columns of a row. People see only its two shares. */
#define LISTING_JSON_COLUMNS                                                                       \
	GROUP_COLUMNS, { .key = "function" }, { .key = "module" }, { .key = "kind" }, WEIGHT_COLUMNS
#define LISTING_TEXT_COLUMNS                                                                       \
	{ .heading = "SELF%", .type = COLUMN_SHARE },                                              \
	{                                                                                          \
		.heading = "TOTAL%", .type = COLUMN_SHARE                                          \
	}
void listing_put_cells(const struct listing *listing, struct table *table, struct weight self,
		       struct weight total);

/* For people: the function and its time. */
void listing_print_title(const struct listing *listing);

/* Says what is wrong with a file, if anything: among the listing, or beside JSON as a warning. */
void listing_note(const struct listing *listing, const struct source_file *file);

/* A cell of code, which may be NULL. For people its tabs are expanded, and a huge one is cut. */
void listing_put_code(struct table *table, const char *code);
