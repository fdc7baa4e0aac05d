/* Names the stubs of the procedure linkage table "callee@plt". */
#pragma once

#include "lib/elf/symbols.h"
#include "lib/base/demangle.h"

/* Whether a section holds such stubs. */
bool plt_is_section(const struct elf_section *section);

/* Finds the stubs of a file without section headers, and adds sections for them and other code. */
void plt_add_sections(struct elf_file *file, const struct elf_section *slot_relocations);

/* Adds a claim for each stub to a table whose candidates are sorted, and sorts them again. */
void plt_add_symbols(struct symbol_table *table, const struct elf_file *file);
