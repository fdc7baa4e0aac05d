/*
 * Memory for unwind tables, shared with BPF. Adding an arena makes the kernel wait some 20 ms, so
 * many tables share one. Any thread may call these.
 */
#pragma once

#include "bpf/shared/runtime_table.h"
#include "daemon/elf/unwind/table.h"

struct arenas;

/* A table in its arena; all zero is none. */
struct stored_table {
	struct unwind_table table;
	const union unwind_cell *arena;
	u32 cells;
	struct runtime_file runtime; /* that its file holds */
};

/* No arenas yet. */
struct arenas *arenas_new(void);

/* Unmaps them all, or does nothing for NULL. */
void arenas_free(struct arenas *arenas);

/* Stores a table, asking the monitor for another arena if need be; 0 or a negative errno. */
int arenas_store(struct arenas *arenas, int channel, const struct table_builder *builder,
		 struct stored_table *stored);

/* Frees a table's cells, which BPF must have ceased to use. */
void arenas_remove(struct arenas *arenas, const struct stored_table *stored);

/* Gives the arenas that hold nothing back to the kernel. */
void arenas_trim(struct arenas *arenas, int channel);

/* The size of all arenas. */
size_t arenas_bytes(struct arenas *arenas);
