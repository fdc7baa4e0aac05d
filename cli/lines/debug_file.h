/* Finds the DWARF of a module. A file counts only if its build id is the recorded one. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/log.h"

struct debug_file {
	int fd;
	Elf *elf;
	Dwarf *dwarf;
};

/*
 * Tries the file at `path`, /usr/lib/debug/.build-id, the file's debug link, and the servers in
 * DEBUGINFOD_URLS. `build_id` is in hex. Returns NULL, with the reason, if none has it.
 */
struct debug_file *debug_file_find(const char *path, const char *build_id, struct error *error);

/* Closes a file, or NULL. */
void debug_file_free(struct debug_file *file);
DEFINE_CLEANUP(struct debug_file, debug_file_free)
