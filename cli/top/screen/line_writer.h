/* Writes on one line of the screen. All text may be raw: only what is harmless is shown. */
#pragma once

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>

#include "lib/profile/profile.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_NOTABLE,
	STYLE_BAD,
	STYLE_KERNEL,
	STYLE_MANAGED, /* Python, and compiled at run time */
	STYLE_HEADING,
	STYLE_SELECTED,
	STYLE_SORTED,
	STYLES,
};

enum symbol {
	SYMBOL_FALLS,
	SYMBOL_RISES,
	SYMBOL_OPEN,
	SYMBOL_CLOSED,
	SYMBOL_PLAYED,
	SYMBOL_UNPLAYED,
	SYMBOL_CUT,
};

struct line_writer {
	int y, x, end;
	bool is_selected; /* all is then in STYLE_SELECTED */
};

/* Chooses the colours and symbols that the terminal, the locale and NO_COLOR allow. */
void writer_prepare(void);

/* A line writer for a whole line. */
struct line_writer writer_on(int y);

/* How many columns text takes. */
int writer_width(const char *text);

/* Writes as much as there is room for, and marks a cut. */
void writer_put(struct line_writer *writer, enum style style, const char *text);

/* Writes text into so many columns, at their left or their right. */
void writer_left(struct line_writer *writer, enum style style, const char *text, int width);
void writer_right(struct line_writer *writer, enum style style, const char *text, int width);

/* Writes so many blanks; INT_MAX for the rest of the line. */
void writer_skip(struct line_writer *writer, enum style style, int width);

/* Draws `count` values in `width` columns, which divides it. A full column is `top` or more. */
void writer_sparkline(struct line_writer *writer, const float *values, int count, int width,
		      double top);

/* A symbol, as text. */
const char *writer_symbol(enum symbol symbol);

/* The style of a function's name. */
enum style style_of_kind(enum function_kind kind);
