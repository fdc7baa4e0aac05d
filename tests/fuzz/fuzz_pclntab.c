/* Go's table of functions, into symbols and unwind rules. */
#include "daemon/runtimes/go/go.h"

#define TEXT 0x1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct elf_file file = { .fd = -1, .image = data, .size = size };
	struct go_program *program = go_program_new(&file);
	CLEANUP(function_table_freep) struct function_table *functions = &program->functions;
	CLEANUP(symbol_table_release) struct symbol_table symbols;
	CLEANUP(table_builder_release) struct table_builder table;

	symbol_table_init(&symbols, TEXT);
	table_builder_init(&table);
	buffer_add(&program->bytes, data, size);
	buffer_add_byte(&program->bytes, 0);
	if (!pclntab_open(&program->table, program->bytes.data, size))
		return 0;
	program->table.text = program->table.text ?: TEXT;
	functions->add_symbols(functions, &symbols);
	symbol_table_finish(&symbols);
	functions->add_rules(functions, &(struct elf_range){ TEXT, 0, MIB }, &table);
	return 0;
}
