/* The table of functions that Go's runtime keeps for itself, and which strip(1) leaves in. */
#pragma once

#include "lib/base/cursor.h"

struct pclntab_format {
	u32 magic;
	u8 entry_size;	 /* 8 for an address, 4 for an offset from the text */
	u8 flag_field;	 /* in a function's record, past its entry; 0 if it has none */
	u8 module_range; /* the word of the runtime's moduledata that is minpc; maxpc follows */
};

struct pclntab {
	struct cursor all;
	const struct pclntab_format *format;
	u64 text; /* what entries count from. Since Go 1.26 the table does not say */
	u64 count;
	u64 names, steps, index, functions; /* where their parts begin */
};

enum go_flag {
	GO_OUTERMOST = 1 << 0,
	GO_SWITCHES_STACK = 1 << 1,
	GO_MAY_LACK_FLAGS = 1 << 8, /* they came with Go 1.17, within a format */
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

/* Opens a table of Go 1.2 or later in bytes that have a NUL past their end; false if it is none. */
bool pclntab_open(struct pclntab *table, const u8 *bytes, size_t size);

/* The address of a function or, for `count`, the end of the last. */
u64 pclntab_entry(const struct pclntab *table, u64 number);

/* Reads one of the table's `count` functions; false if it is malformed. */
bool pclntab_function(const struct pclntab *table, u64 number, struct go_function *function);

/* Moves on to a function's next stretch; false after the last. */
bool go_next_frame_size(struct go_function *function, struct go_stretch *stretch);
