#include "daemon/elf/unwind/table.h"

#include <string.h>

#include "lib/base/budget.h"

#define MAX_RULES (1U << ROW_RULE_BITS)

_Static_assert(sizeof(struct unwind_rule) == sizeof(union unwind_cell), "a rule fills a cell");

static const struct unwind_rule no_rule;

void table_builder_init(struct table_builder *builder)
{
	*builder = (struct table_builder){ .rules = POOL_OF(struct unwind_rule) };
	pool_intern(&builder->rules, &no_rule);
	VECTOR_PUSH(&builder->rows, 0);
}

void table_builder_release(struct table_builder *builder)
{
	pool_release(&builder->rules);
	free(builder->rows.items);
	free(builder->index.items);
	*builder = (struct table_builder){};
}

void table_builder_reserve(struct table_builder *builder, size_t rows)
{
	builder->rows.items = grow_array(builder->rows.items, &builder->rows.capacity,
					 MIN(rows, TABLE_MAX_ROWS), sizeof(u32));
}

static void add_spots(struct table_builder *builder, const struct elf_file *file,
		      const struct elf_range *range)
{
	AUTO_BUFFER struct buffer word = {};

	for (u32 number = 0; number < MAX_SPOTS; number++) {
		u64 skipped = elf_text_page(&file->code) + spot_distance(number) - range->address;

		if (skipped >= range->size || range->size - skipped < sizeof(u64) ||
		    !elf_file_read(file, range->offset + skipped, sizeof(u64), &word))
			continue;
		builder->spots[number] = spot_checksum(*(const u64 *)word.data);
		builder->spot_count = number + 1;
	}
}

void table_builder_describe_text(struct table_builder *builder, const struct elf_file *file)
{
	const elf_ranges *code = &file->code;
	u64 text = elf_text_page(code);

	memset(&builder->segments, 0xff, sizeof(builder->segments));
	for (size_t i = 0; i < MIN(code->count, TABLE_SEGMENTS); i++) {
		const struct elf_range *range = &code->items[i];
		u64 before = i ? 0 : range->address - text;
		bool is_known = i + 1 < TABLE_SEGMENTS || code->count == TABLE_SEGMENTS;

		builder->segments.words[2 * i] = MIN(range->address - before - text, UINT32_MAX);
		if (is_known)
			builder->segments.words[2 * i + 1] = file->start + range->offset - before;
		add_spots(builder, file, range);
	}
}

void table_builder_add(struct table_builder *builder, u64 offset, const struct unwind_rule *rule)
{
	offset += builder->image_start;
	if (!rule || builder->rows.count >= TABLE_MAX_ROWS || builder->rules.count >= MAX_RULES)
		rule = &no_rule;
	if (offset < builder->last_offset || offset > UINT32_MAX ||
	    memcmp(rule, &builder->last_rule, sizeof(*rule)) == 0 || !budget_allows(0))
		return;

	u32 page = offset >> TABLE_PAGE_BITS;
	u32 row = (u32)offset << ROW_RULE_BITS | pool_intern(&builder->rules, rule);

	if (!builder->index.count)
		builder->first_page = page;
	else if (offset == builder->last_offset)
		builder->rows.count--;
	while (builder->first_page + builder->index.count <= page)
		VECTOR_PUSH(&builder->index, builder->rows.count);
	VECTOR_PUSH(&builder->rows, row);
	builder->last_offset = offset;
	builder->last_rule = *rule;
}

/* With those of the spots and the segments. */
static size_t index_cells(const struct table_builder *builder)
{
	return howmany(builder->index.count + 1, CELL_WORDS) + spot_cells(builder->spot_count) + 1;
}

static size_t row_cells(const struct table_builder *builder)
{
	return howmany(builder->rows.count, CELL_WORDS);
}

size_t table_builder_cells(const struct table_builder *builder)
{
	if (!builder->index.count)
		return 0;
	return index_cells(builder) + row_cells(builder) + builder->rules.count;
}

struct unwind_table table_builder_write(const struct table_builder *builder,
					union unwind_cell *arena, u32 first)
{
	struct unwind_table table = {
		.index = first,
		.rows = first + index_cells(builder),
		.rules = first + index_cells(builder) + row_cells(builder),
		.first_page = builder->first_page,
		.pages = builder->index.count,
		.text_offset = builder->segments.words[1],
		.spots = builder->spot_count,
	};

	if (!table.pages)
		return (struct unwind_table){};

	u32 *index = (u32 *)(arena + table.index);

	memcpy(index, builder->index.items, table.pages * sizeof(u32));
	index[table.pages] = builder->rows.count;
	memcpy(arena + spot_cell(&table, 0), builder->spots, table.spots * sizeof(u32));
	arena[table.rows - 1] = builder->segments;
	memcpy(arena + table.rows, builder->rows.items, builder->rows.count * sizeof(u32));
	memcpy(arena + table.rules, builder->rules.items, builder->rules.count * sizeof(*arena));
	return table;
}
