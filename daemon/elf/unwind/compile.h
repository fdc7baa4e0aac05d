/* Compiles a binary's unwind table: from its unwind data, and else from the code itself. */
#pragma once

#include "daemon/elf/function_table.h"

/*
 * Fills in the table, and adds the extent of each function to the sorted candidates of `symbols`.
 * A binary for another machine gets only the extents. `debug` is the file that has its
 * .debug_frame, or NULL, and `functions` may be NULL too. Returns whether there is unwind data.
 */
bool unwind_compile(const struct elf_file *file, const struct elf_file *debug,
		    struct function_table *functions, struct symbol_table *symbols,
		    struct table_builder *table);
