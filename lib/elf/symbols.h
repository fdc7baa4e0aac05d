/* From an ELF address to its function: a name or, failing that, a start. */
#pragma once

#include "lib/elf/elf_file.h"
#include "lib/elf/source_names.h"

/* How much a claim about an address is worth, from best to worst. */
enum symbol_source {
	SYMBOL_EXPORTED,
	SYMBOL_OLD_VERSION, /* exported only for old programs */
	SYMBOL_LOCAL,
	SYMBOL_LABEL,	/* no function by its type, but in code */
	SYMBOL_UNNAMED, /* a function's extent, from unwind data */
};

struct symbol {
	u32 start, size; /* from the table's base */
	u32 name;	 /* its place in `names`; 0 for none */
};

struct symbol_candidate {
	struct symbol symbol;
	u8 source;
	bool reaches_next; /* if it has no size, it lasts until the next claim */
	bool is_ifunc;	   /* of an indirect function's version */
};

/* Claims are added first; symbol_table_finish() settles them into `symbols`. */
struct symbol_table {
	u64 base;
	VECTOR(struct symbol_candidate) candidates;
	VECTOR(struct symbol) symbols; /* in order, and apart */
	struct buffer names;
	struct source_names source_names;
};

/* Starts a table for the 4 GiB of addresses from `base`. */
void symbol_table_init(struct symbol_table *table, u64 base);

/* Frees what the table holds. */
void symbol_table_release(struct symbol_table *table);

/* Adds a claim; `name` is NULL for SYMBOL_UNNAMED. */
void symbol_table_add(struct symbol_table *table, u64 address, u64 size, const char *name,
		      enum symbol_source source, bool reaches_next);

/* Adds the code symbols of the file's SHT_SYMTAB or SHT_DYNSYM; false if there are none. */
bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, u32 type);

/* The same for the variables in its .data and .bss. */
bool symbol_table_add_variables(struct symbol_table *table, const struct elf_file *file, u32 type);

/* Keeps a label at the end of one of the file's sections from reaching into the next. */
void symbol_table_end_sections(struct symbol_table *table, const struct elf_file *file);

typedef bool symbol_visitor(void *context, const char *name, const GElf_Sym *symbol);

/* Visits the symbols that SHT_SYMTAB or SHT_DYNSYM defines, until one gives true, and then does. */
bool elf_symbols_visit(const struct elf_file *file, u32 type, symbol_visitor *visit, void *context);

/* Finds a symbol of any type that the file defines. */
bool elf_symbol_find(const struct elf_file *file, const char *name, GElf_Sym *symbol);

/* Puts the candidates in order of address, the best first among those at one address. */
void symbol_table_sort(struct symbol_table *table);

/* The first of the sorted candidates that starts at or after the address. */
size_t symbol_table_first_candidate(const struct symbol_table *table, u64 address);

/* Settles aliases, sizes and overlaps, and drops the candidates. */
void symbol_table_finish(struct symbol_table *table);

/* The function at an address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address);

/* A symbol's name as the linker knew it, or NULL. */
const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol);
