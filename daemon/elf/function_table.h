/* A table of functions that a language's toolchain puts in its programs, such as Go's pclntab. */
#pragma once

#include "lib/elf/symbols.h"
#include "daemon/elf/unwind/table.h"

/* The head of the runtime's own struct. */
struct function_table {
	u64 count; /* 0 if the table cannot be read */
	/* Adds the functions' names; false if there are none. */
	bool (*add_symbols)(const struct function_table *functions, struct symbol_table *symbols);
	/* Adds the unwind rules of the functions within a range. Ranges come in order. */
	void (*add_rules)(struct function_table *functions, const struct elf_range *range,
			  struct table_builder *table);
	/* The address of a function, by its number; 0 if it cannot be read. */
	u64 (*start_of)(const struct function_table *functions, u64 number);
	void (*dispose)(struct function_table *functions);
};

/* Frees a table, or NULL. */
static inline void function_table_free(struct function_table *functions)
{
	if (functions)
		functions->dispose(functions);
}
DEFINE_CLEANUP(struct function_table, function_table_free)
