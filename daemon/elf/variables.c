#include "daemon/elf/variables.h"

void variables_read(struct variables *variables, const struct elf_file *file,
		    const struct elf_file *debug)
{
	struct symbol_table *table = &variables->table;

	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		variables->offset = segment->p_offset;
		variables->address = segment->p_vaddr;
		variables->size = segment->p_memsz;
	}
	symbol_table_init(table, variables->address);
	if (!symbol_table_add_variables(table, file, SHT_SYMTAB) &&
	    !(debug && symbol_table_add_variables(table, debug, SHT_SYMTAB)))
		symbol_table_add_variables(table, file, SHT_DYNSYM);
	symbol_table_finish(table);
}

const struct symbol *variables_find(const struct variables *variables, u64 offset, u64 *within)
{
	u64 start = offset - variables->offset;
	const struct symbol *symbol =
		start < variables->size
			? symbol_table_find(&variables->table, variables->address + start)
			: NULL;

	*within = symbol ? start - symbol->start : 0;
	return symbol;
}
