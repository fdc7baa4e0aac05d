/* All that the screen shows, and where the user is in it. */
#pragma once

#include "cli/top/detail.h"
#include "cli/top/feed.h"
#include "cli/top/options.h"
#include "cli/top/player.h"

enum page {
	PAGE_ROWS,
	PAGE_DETAIL,
	PAGE_LOG,
	PAGE_HELP,
	PAGES,
};

/* A list that scrolls. */
struct pane {
	size_t count, at, top;
	int height;   /* as it was last drawn */
	bool follows; /* the item with `key`, wherever it goes; otherwise `at` stays */
	u64 key;
};

struct ui {
	const struct top_options *options;
	const struct feed *feed;
	struct player player;
	struct table_settings settings;
	struct order order;
	u64 span_ns;

	struct table_model *model; /* NULL until there is something to show */
	u64 tried_ns;		   /* the boundary that it is of */
	row_list rows;
	int name_width, process_width, id_width; /* the widest so far */
	bool has_processes;			 /* there has been more than one */

	u64 open_key; /* of the row that the detail is about */
	char *open_title;
	struct detail detail;
	char detail_filter[FILTER_SIZE];

	enum page page, page_below; /* the second is the rows or the detail */
	struct pane panes[PAGES];
	bool is_typing;
	u64 key_ns; /* when the last key came */
	bool needs_model, needs_lists, quits;
};

/* Brings the table model and the lists up to date with the player and the settings; true if it had
 * to. */
bool ui_refresh(struct ui *ui);

/* The row that is selected, or on the detail's page the one that is open; NULL if there is none. */
const struct row *ui_row(const struct ui *ui);

/* The detail's line that is selected, or NULL. */
const struct line *ui_line(const struct ui *ui);

/* The filter of the rows or the detail, whichever is meant. */
char *ui_filter(struct ui *ui);

/* Selects the item of the current page that lies so far down, or the last one that way. */
void ui_move(struct ui *ui, ssize_t distance);

/* Scrolls so that the selection is within so many lines. */
void pane_fit(struct pane *pane, int height);

/* Frees what it holds. */
void ui_release(struct ui *ui);
