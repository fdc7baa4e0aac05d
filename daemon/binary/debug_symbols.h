/* Symbols that were stripped from a binary and kept elsewhere. */
#pragma once

#include "daemon/binary/symbols.h"

/* How to look for files on behalf of a binary. */
struct debug_finder {
	const char *path; /* the binary's, under the root of the process that mapped it */
	/* Opens a path under that root, or under the daemon's; a descriptor or a negative errno. */
	int (*open)(void *context, const char *path, bool own_root);
	void *context;
};

/* Adds those of a separate file, found by build id or debug link; false if none matches. */
bool debug_file_add_symbols(struct symbol_table *table, const struct elf_file *file,
			    const struct debug_finder *finder);

/* Adds those of the MiniDebugInfo in .gnu_debugdata; false if there are none. */
bool mini_debug_add_symbols(struct symbol_table *table, const struct elf_file *file);
