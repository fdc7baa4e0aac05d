/* Writes what is shown as a recording, under a name that no file has yet. */
#pragma once

#include "cli/top/order.h"

struct saving {
	const char *folder; /* or NULL */
	struct time_range range;
	const struct table_model *model;
	const struct order *order; /* the threads of the rows that it shows */
	const struct row *row;	   /* or, unless NULL, of this row alone */
};

/* Logs the file's name, or why there is none. */
void save_recording(struct timeline *timeline, const struct saving *saving);

/* Fails with a negative errno, after logging, if nothing could be saved in this folder. */
int save_check_folder(const char *folder);
