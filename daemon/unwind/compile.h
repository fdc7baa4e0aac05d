/* Compiles a binary's unwind table: from .eh_frame, and from the code itself where that is silent.
 */
#pragma once

#include "daemon/binary/symbols.h"
#include "daemon/runtimes/go/go.h"
#include "daemon/unwind/table.h"

/*
 * Fills in the table, and adds the extent of each function to the sorted claims of `symbols`.
 * A binary for another machine gets only the extents. Returns whether there is an .eh_frame.
 */
bool unwind_compile(const struct elf_file *file, struct go_program *go,
		    struct symbol_table *symbols, struct table_builder *table);
