/* Go programs: the names and the frames of their functions, from .gopclntab. */
#pragma once

#include "daemon/elf/function_table.h"
#include "daemon/runtimes/go/pclntab.h"

struct go_program {
	struct function_table functions;
	const struct elf_file *file; /* borrowed */
	struct buffer bytes;
	struct pclntab table;
	u64 next;   /* the first function that has no rules yet */
	u64 budget; /* of stretches */
};

/* A program with an empty table, which function_table_free() frees. */
struct go_program *go_program_new(const struct elf_file *file);

/* The table of a file that Go has built, in whole or in part; otherwise NULL. */
struct function_table *go_open_function_table(const struct elf_file *file);
