/* Go programs: the names and the frames of their functions, from .gopclntab. */
#pragma once

#include "daemon/elf/symbols.h"
#include "daemon/runtimes/go/pclntab.h"
#include "daemon/elf/unwind/table.h"

struct go_program {
	const struct elf_file *file; /* borrowed */
	struct buffer bytes;
	struct pclntab table;
	u64 next;   /* the first function that has no rules yet */
	u64 budget; /* of stretches */
};

/* Reads the file's table. Without one that it knows, the program has no functions. */
void go_program_read(struct go_program *program, const struct elf_file *file);

/* Frees what the program holds. */
void go_program_release(struct go_program *program);

/* Whether Go has built the file, or a part of it. */
bool is_go_program(const struct elf_file *file);

/* Adds the functions' names; false if there are none. */
bool go_add_symbols(const struct go_program *program, struct symbol_table *symbols);

/* Adds the rules of the functions within a range. Ranges come in order. */
void go_add_rules(struct go_program *program, const struct elf_range *range,
		  struct table_builder *table);
