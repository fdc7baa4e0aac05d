/*
 * Has the monitor open debug files: the `open` of a struct debug_finder, for any thread. It notes
 * where it has looked, so that a file which is installed there later can be noticed.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "lib/base/alloc.h"

struct debug_place {
	char *path;
	bool own_root;
	struct file_version version; /* zero if nothing could be opened */
};

struct debug_lookup {
	int channel;
	u32 tid, parent_pid;
	u32 owner;	    /* a user whose private files may be opened, or -1 */
	bool found_private; /* it has opened one */
	VECTOR(struct debug_place) places;
};

/* Frees what it holds. */
void debug_lookup_release(struct debug_lookup *lookup);

/* Frees a lookup, or NULL. */
void debug_lookup_free(struct debug_lookup *lookup);

/* `lookup` is a struct debug_lookup; returns a descriptor or a negative errno. */
int debug_lookup_open(void *lookup, const char *path, bool own_root);

/* Whether one of the places now has a file that it did not have then. */
bool debug_lookup_has_news(struct debug_lookup *lookup);
