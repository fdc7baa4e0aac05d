/* The table of functions that Go's runtime keeps for itself, and which strip(1) leaves in. */
#pragma once

#include "lib/base/cursor.h"

struct pclntab {
	struct cursor all;
	u64 text, count;
	u64 names, steps, functions; /* where their parts begin */
	u32 flag_offset;
};

enum go_flag {
	GO_OUTERMOST = 1 << 0,
	GO_SWITCHES_STACK = 1 << 1,
};

struct go_function {
	u64 start, end;
	const char *name;
	u32 flags;	      /* enum go_flag */
	struct cursor frames; /* for go_next_frame_size() */
};

/* A stretch of a function's code, over which its frame has one size. Begin with `end` its start. */
struct go_stretch {
	u64 start, end;
	u32 frame_size; /* without what the call has put on the stack */
};

/*
 * Opens a table of Go 1.18 or later in bytes that have a NUL past their end; false if they are
 * none. `text` is where the code begins, in case the table leaves that to a relocation.
 */
bool pclntab_open(struct pclntab *table, const u8 *bytes, size_t size, u64 text);

/* Reads one of the table's `count` functions; false if it is malformed. */
bool pclntab_function(const struct pclntab *table, u64 number, struct go_function *function);

/* Moves on to a function's next stretch; false after the last. */
bool go_next_frame_size(struct go_function *function, struct go_stretch *stretch);
