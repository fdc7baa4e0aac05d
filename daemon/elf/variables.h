/* The variables in a file's .data and .bss, by which locks are named. */
#pragma once

#include "lib/elf/symbols.h"

struct variables {
	struct symbol_table table;
	/* Of the last writable segment. */
	u64 offset, address, size;
};

/* Reads those of a file, or of its debug file unless that is NULL. */
void variables_read(struct variables *variables, const struct elf_file *file,
		    const struct elf_file *debug);

/* The variable at an offset in the file, which may reach into .bss, and how far into it; or NULL.
 */
const struct symbol *variables_find(const struct variables *variables, u64 offset, u64 *within);
