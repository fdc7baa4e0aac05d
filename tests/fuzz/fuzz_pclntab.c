/* Go's table of functions, into symbols and unwind rules. */
#include "daemon/runtimes/go/go.h"

#define TEXT 0x1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct elf_file file = { .fd = -1, .image = data, .size = size };
	CLEANUP(go_program_release)
	struct go_program program = { .file = &file, .budget = TABLE_MAX_ROWS };
	CLEANUP(symbol_table_release) struct symbol_table symbols;
	CLEANUP(table_builder_release) struct table_builder table;

	symbol_table_init(&symbols, TEXT);
	table_builder_init(&table);
	buffer_add(&program.bytes, data, size);
	buffer_add_byte(&program.bytes, 0);
	if (!pclntab_open(&program.table, program.bytes.data, size))
		return 0;
	program.table.text = program.table.text ?: TEXT;
	go_add_symbols(&program, &symbols);
	symbol_table_finish(&symbols);
	go_add_rules(&program, &(struct elf_range){ TEXT, 0, MIB }, &table);
	return 0;
}
