/* What it takes a binary's other symbols to know: which are Ada's, and which have namesakes. */
#pragma once

#include <gelf.h>

#include "lib/base/pool.h"

struct symbol;
struct symbol_table;

/* All zero is empty. */
struct source_names {
	struct pool ada_units;
	struct pool namesakes;
};

/* Frees what it holds. */
void source_names_release(struct source_names *names);

/* Takes note of any symbol that an ELF file defines, whose name has `length` bytes. */
void source_names_note(struct source_names *names, const GElf_Sym *symbol, const char *name,
		       size_t length);

/* Finds the functions of a finished table that would share a name. */
void source_names_finish(struct symbol_table *table);

/* What a profile calls a symbol that has a name; to be freed. */
char *symbol_source_name(const struct symbol_table *table, const struct symbol *symbol);
