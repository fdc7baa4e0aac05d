/* The input is at once a function's code, its call frame instructions, and a stack to walk. */
#include <string.h>

#include "daemon/elf/unwind/cfi.h"
#include "daemon/pipeline/copy_walk.h"
#include "daemon/elf/unwind/infer.h"

#define CODE_ADDRESS 0x1000

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const struct stored_table *find_table(void *table, UNUSED const struct mapping *mapping)
{
	return table;
}

static void add_described_rows(const u8 *data, u32 size, struct table_builder *builder)
{
	/* A common entry with no instructions, then a function's entry up to its own. */
	const u32 entries[] = { 12, 0, 0x78010001, 16, 20 + size, 20, 0, 0, size, 0 };
	struct eh_frame frames = { .address_size = 8,
				   .commons = POOL_KEYED(struct eh_common, valid) };
	struct eh_function function = { .size = size, .offset = 16 };
	u64 budget = size;

	buffer_add(&frames.bytes, entries, sizeof(entries));
	buffer_add(&frames.bytes, data, size);
	cfi_add_rows(&frames, &function, size, builder, &budget);
	eh_frame_release(&frames);
}

static void walk(const u8 *data, size_t size, struct stored_table *table)
{
	struct mapping code = { .end = 2 * size };
	struct copied_page page = {}, *pages[] = { &page };
	struct stack_copy copy = {
		.state = { .pc = size, .known = UINT32_MAX },
		.mappings = { &code, 1, 1 },
		.pages = { pages, 1, 1 },
	};
	struct raw_stack *stack = raw_stack_new(WALK_MAX_FRAMES);

	for (size_t i = 0; i < MIN(size, sizeof(page.bytes) / 8); i++)
		page.bytes[i * 8] = data[i];
	copy_walk(&copy, stack, &(struct table_source){ .find = find_table, .context = table });
	if (stack->end == WALK_GOES_ON || stack->end >= WALK_ENDS)
		abort();
	raw_stack_unref(stack);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct code_gap gap = { .range = { CODE_ADDRESS, 0, size },
				.code = data,
				.is_plt = size % 2 };
	CLEANUP(table_builder_release) struct table_builder builder;
	CLEANUP(symbol_table_release) struct symbol_table symbols;

	table_builder_init(&builder);
	symbol_table_init(&symbols, CODE_ADDRESS);
	if (!size)
		return 0;
	infer_rules(&gap, &builder, &symbols);
	add_described_rows(data, size, &builder);

	AUTO_FREE union unwind_cell *arena = xcalloc(table_builder_cells(&builder), sizeof(*arena));
	struct stored_table table = { table_builder_write(&builder, arena, 0), arena, 0, true };

	walk(data, size, &table);
	return 0;
}
