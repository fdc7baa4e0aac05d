/* What was stripped from a binary and kept elsewhere. */
#pragma once

#include "lib/elf/symbols.h"

/* How to look for files on behalf of a binary. */
struct debug_finder {
	const char *path; /* the binary's, under the root of the process that mapped it */
	/* Opens a path under that root, or under the daemon's; a descriptor or a negative errno. */
	int (*open)(void *context, const char *path, bool own_root);
	void *context;
};

struct debug_file {
	struct elf_file *elf; /* or NULL, and then: */
	char *fault; /* the path of one that cannot be read and why, or NULL if there is none */
};

/* Finds a file's debug file by build id or debug link, unless it needs none or `finder` is NULL. */
void debug_file_find(struct debug_file *found, const struct elf_file *file,
		     const struct debug_finder *finder);

/* Closes it. */
void debug_file_release(struct debug_file *found);

/* Adds the symbols of the MiniDebugInfo in .gnu_debugdata; false if there are none. */
bool mini_debug_add_symbols(struct symbol_table *table, const struct elf_file *file);
