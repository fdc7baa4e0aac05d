/* A whole ELF file: its headers, symbols, PLT, MiniDebugInfo, .eh_frame and code. */
#include <errno.h>

#include "daemon/runtimes/table.h"
#include "lib/base/demangle.h"
#include "daemon/pipeline/copy_walk.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static int refuse_to_open(UNUSED void *context, UNUSED const char *path, UNUSED bool own_root)
{
	return -ENOENT;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	/* libelf may write to an image. */
	AUTO_BUFFER struct buffer image = {};

	buffer_add(&image, data, size);

	CLEANUP(elf_file_freep) struct elf_file *file = elf_file_from_memory(image.data, size);
	CLEANUP(binary_freep)
	struct binary *binary =
		binary_read(file, &(struct debug_finder){ "/bin/program", refuse_to_open, NULL },
			    &runtime_hooks);
	const struct symbol_table *symbols = &binary->symbols;
	AUTO_FREE union unwind_cell *arena =
		xcalloc(table_builder_cells(&binary->unwind), sizeof(*arena));
	struct stored_table table = { table_builder_write(&binary->unwind, arena, 0), arena, 0,
				      true };

	for (u64 offset = 0; offset < size; offset += 7) {
		const struct unwind_rule *rule = stored_table_rule(&table, offset);

		if (rule && (rule->kind > RULE_UNSUPPORTED || rule->cfa_register >= GPR_COUNT))
			abort();
	}
	for (size_t i = 0; i < symbols->symbols.count; i++) {
		const struct symbol *symbol = &symbols->symbols.items[i];

		if (symbol_table_find(symbols, symbols->base + symbol->start + symbol->size - 1) !=
		    symbol)
			abort();
		free(demangle(symbol_name(symbols, symbol) ?: ""));
	}
	return 0;
}
