/* Gets the history a file at a time, for a client that must see each sample once. */
#pragma once

#include "lib/protocol/message.h"

#define HISTORY_NAME_SIZE 128

/* All zero is an empty one. */
struct history_file {
	char name[HISTORY_NAME_SIZE]; /* empty if there is nothing new */
	u64 size;
	s64 shift_ns;		    /* brings its times to today's clock */
	bool is_last;		    /* there is no later one yet */
	bool previous_is_gone;	    /* the one that was named is no longer held */
	struct error damage;	    /* why the chunks stop short of `size`, or empty */
	struct chunk_reader chunks; /* whose offsets are those in the file */
};

/*
 * Gets the file `name` if it has grown past `offset`, and otherwise the next; for an empty name,
 * the one that holds `since_ns`. Returns 0, or a negative errno after logging.
 */
int history_follow(const char *socket, const char *name, u64 offset, u64 since_ns,
		   struct history_file *file);

/* Frees the chunks. */
void history_file_release(struct history_file *file);
