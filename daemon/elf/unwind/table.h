/* Builds an unwind table, in the form that bpf/shared/unwind.h describes. */
#pragma once

#include "bpf/shared/moved_text.h"
#include "lib/elf/elf_file.h"
#include "lib/base/pool.h"

/* Past this many rows a table ends, and the code after it is walked by frame pointer. */
#define TABLE_MAX_ROWS (16 * 1024 * 1024)

struct table_builder {
	struct pool rules;
	VECTOR(u32) rows;
	VECTOR(u32) index;
	u32 first_page;
	u64 image_start; /* is added to each offset */
	union unwind_cell segments;
	u32 spots[MAX_SPOTS], spot_count;
	u64 last_offset;
	struct unwind_rule last_rule;
};

/* Starts an empty table. */
void table_builder_init(struct table_builder *builder);

/* Frees what the builder holds. */
void table_builder_release(struct table_builder *builder);

/* Makes room for rows at once: unused room is never resident, but the traces of growth are. */
void table_builder_reserve(struct table_builder *builder, size_t rows);

/* Notes where a file's code lies and what it looks like, for text that a process has moved. */
void table_builder_describe_text(struct table_builder *builder, const struct elf_file *file);

/*
 * Sets the rule from a file offset on; NULL is RULE_NONE. Offsets come in order: a second rule for
 * the same offset replaces the first, and one for a lower offset is ignored.
 */
void table_builder_add(struct table_builder *builder, u64 offset, const struct unwind_rule *rule);

/* How many cells the table takes; 0 if it is empty. */
size_t table_builder_cells(const struct table_builder *builder);

/* Writes the table to an arena from cell `first` on, and describes it but for its arena. */
struct unwind_table table_builder_write(const struct table_builder *builder,
					union unwind_cell *arena, u32 first);
