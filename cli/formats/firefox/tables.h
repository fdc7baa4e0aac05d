/* The tables that all tracks of a Firefox profile share: strings, functions, frames and stacks. */
#pragma once

#include "cli/view/numbering.h"

/* A frame's category is its enum function_kind, unless it marks a wait. */
enum {
	CATEGORY_BLOCKED = FUNCTION_KINDS,
	CATEGORY_RUNNABLE,
	CATEGORIES,
};

struct firefox_tables {
	const struct view *view;
	struct numbering used; /* a row's index is its number less one */
	struct string_pool strings;
};

/* The index of a string. */
u32 firefox_string(struct firefox_tables *tables, const char *text);

/* Writes the member "categories". */
void firefox_put_categories(FILE *out);

/* Writes the members "libs" and "shared", after which no string can be added. */
void firefox_put_tables(FILE *out, struct firefox_tables *tables);

/* Writes a further member, an array. The loop's body writes the value for each `i` below `count`.
 */
#define FOR_COLUMN(out, name, i, count)                                                            \
	for (size_t i = firefox_begin_column(out, name);                                           \
	     firefox_punctuate(out, i, count), (i) < (count); (i)++)

size_t firefox_begin_column(FILE *out, const char *name);
void firefox_punctuate(FILE *out, size_t row, size_t count);
