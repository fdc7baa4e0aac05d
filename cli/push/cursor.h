/* How far push has come, and the file that keeps it. Every function logs its own failure. */
#pragma once

#include "cli/sources/history/follow.h"

/* All zero is one that has not begun. Its times are as the history's file has them, unshifted. */
struct push_cursor {
	char segment[HISTORY_NAME_SIZE];
	u64 offset;   /* all before it is done */
	u64 until;    /* where the batch that is under way ends, or 0 */
	u64 rows;     /* how many of that batch's rows are done */
	u64 since_ns; /* the file's earlier samples were not asked for */
	u64 next_ns;  /* later than the time of every profile that is done */
	u64 batch_ns; /* once rows are done: the time of each service's first profile in the batch
		       */
};

struct cursor_file {
	int directory; /* locked */
	const char *path;
	struct push_cursor saved;
};

/* Makes and locks the directory, and reads `saved` if it is there; 0 or a negative errno. */
int cursor_file_open(struct cursor_file *file, const char *directory);

/* Replaces the file in one step, and durably, unless nothing changed; 0 or a negative errno. */
int cursor_file_save(struct cursor_file *file, const struct push_cursor *cursor);

/* Replaces a file in one step, and durably, by way of `new_name`; 0 or a negative errno, unlogged.
 */
int replace_file(int directory, const char *name, const char *new_name, const void *data,
		 size_t size);

/* Unlocks it. */
void cursor_file_close(struct cursor_file *file);
