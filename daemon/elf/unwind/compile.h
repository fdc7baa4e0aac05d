/* Compiles a binary's unwind table: from its unwind data, and else from the code itself. */
#pragma once

#include "daemon/elf/symbols.h"
#include "daemon/runtimes/go/go.h"
#include "daemon/elf/unwind/table.h"

/*
 * Fills in the table, and adds the extent of each function to the sorted candidates of `symbols`.
 * A binary for another machine gets only the extents. `debug` is the file that has its
 * .debug_frame, or NULL. Returns whether there is unwind data.
 */
bool unwind_compile(const struct elf_file *file, const struct elf_file *debug,
		    struct go_program *go, struct symbol_table *symbols,
		    struct table_builder *table);
