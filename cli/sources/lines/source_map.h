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

/* The MD5 that the unit with this address has of a file, by its source_place_path(); or NULL. */
const u8 *source_map_md5(struct source_map *map, u64 address, const char *path);

/* A place's file with its folder, and its function's demangled name: to be freed, maybe empty. */
char *source_place_path(const struct source_place *place);
char *source_place_name(const struct source_place *place);
