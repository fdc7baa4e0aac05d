/* The parts of the screen. Each page draws itself on the lines from `y` up to `end`. */
#pragma once

#include "cli/top/screen/line_writer.h"
#include "cli/top/screen/ui.h"

/* Draws all of the screen: what stands above and below a page, and the page. */
void draw_screen(struct ui *ui);

void draw_rows(struct ui *ui, int y, int end);
void draw_detail(struct ui *ui, int y, int end);
void draw_log(struct ui *ui, int y, int end);
void draw_help(struct ui *ui, int y, int end);

/* Draws the headings on one line, and a row on the next. */
void draw_lone_row(const struct ui *ui, const struct row *row, int y);

/* Whether the rows have such a column, given room. */
bool rows_have(const struct ui *ui, enum field field);
