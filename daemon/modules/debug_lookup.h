/* Has the monitor open debug files: the `open` of a struct debug_finder, for any thread. */
#pragma once

#include "lib/base/base.h"

struct debug_lookup {
	int channel;
	u32 tid, parent_pid;
	u32 owner;	    /* a user whose private files may be opened, or -1 */
	bool found_private; /* it has opened one */
};

/* `lookup` is a struct debug_lookup; returns a descriptor or a negative errno. */
int debug_lookup_open(void *lookup, const char *path, bool own_root);
