/* From an address to its source lines, one for each level of inlining. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/base.h"

/* Inlining deeper than this is left out. */
#define SOURCE_MAX_LEVELS 128

/* The strings are libdw's, or NULL; a line is 0 where it is not known. */
struct source_place {
	const char *function; /* as the linker knows it, or else as the source does */
	const char *folder;   /* what a relative `file` starts from */
	const char *file;
	bool is_ada;
	u32 line;
	u32 first_line; /* of the function, if it begins in this file */
};

struct source_map;

/* An index of `dwarf`, which must outlive it. */
struct source_map *source_map_new(Dwarf *dwarf);

/* Frees a map, or NULL. */
void source_map_free(struct source_map *map);
DEFINE_CLEANUP(struct source_map, source_map_free)

/* Fills in the real function and then those inlined into it; returns how many, or 0. */
size_t source_map_find(struct source_map *map, u64 address,
		       struct source_place places[SOURCE_MAX_LEVELS]);
