/* The entries of a perf map: lines of "START SIZE NAME", in hex, of which the later ones win. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/pool.h"

/* All zero is an empty table. */
struct perf_table {
	VECTOR(struct perf_entry) entries;
	struct pool pages;
	struct buffer names;
	struct buffer line; /* what has come of one that has not ended */
};

/* Frees what the table holds, and leaves it empty. */
void perf_table_release(struct perf_table *table);

/* Takes the file's next bytes. A line counts once it has ended, and a malformed one never. */
void perf_table_feed(struct perf_table *table, const u8 *bytes, size_t size);

/* The name of the code at an address, until the next bytes are fed; or NULL. */
const char *perf_table_find(const struct perf_table *table, u64 address);

/*
 * The same for a fork of the map's writer, if the first `settled` entries are known to predate the
 * fork. Any other entry may be for code that the fork lacks, so these count only if they agree.
 */
const char *perf_table_find_inherited(const struct perf_table *table, u64 address, u32 settled);

/* About how much memory the table takes. */
size_t perf_table_memory(const struct perf_table *table);
