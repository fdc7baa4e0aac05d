/*
 * Code that a process has copied over a file's text may have lost its file offset. Its frames then
 * have MOVED_TEXT for an offset, plus their distance in memory from the page where the text begins.
 *
 * The cell before a table's rows has two words for each of the first code segments: such a
 * distance, or UINT32_MAX, and the file offset there. The cells before that have the checksums of
 * the words at a few spots of the text, by which a copy is told from other code in its place.
 */
#pragma once

#include "bpf/shared/unwind.h"

#define MOVED_TEXT (3ULL << 34)
#define IS_MOVED_TEXT(offset) ((offset) >> 35)

#define TABLE_SEGMENTS (CELL_WORDS / 2)

/* Spots are a page apart at first, and then this many to each doubling of the distance. */
#define SPOTS_PER_DOUBLING 8
#define MAX_SPOTS (18 * SPOTS_PER_DOUBLING)

static inline __u64 spot_distance(__u64 number)
{
	__u64 doublings = number / SPOTS_PER_DOUBLING;
	__u64 pages = doublings ? (SPOTS_PER_DOUBLING + number % SPOTS_PER_DOUBLING)
					  << (doublings - 1)
				: number;

	return pages << TABLE_PAGE_BITS;
}

/* Never 0, which stands for no spot. */
static inline __u32 spot_checksum(__u64 word)
{
	return (word * 0x9e3779b97f4a7c15ULL) >> 32 | 1;
}

static inline __u32 spot_cells(__u32 spots)
{
	return (spots + CELL_WORDS - 1) / CELL_WORDS;
}

/* The number of the cell that has a spot. */
static inline __u32 spot_cell(const struct unwind_table *table, __u32 number)
{
	return table->rows - 1 - spot_cells(table->spots) + number / CELL_WORDS;
}
