/* Finds the DWARF of a module. A file counts only if its build id is the recorded one. */
#pragma once

#include "cli/sources/lines/debug_elf.h"
#include "lib/profile/profile.h"

struct debug_file {
	struct debug_elf *own;
	struct debug_elf *shared; /* what dwz has moved out of it, or NULL */
};

/*
 * Tries the module's own file, /usr/lib/debug/.build-id, the file's debug link, and the servers in
 * DEBUGINFOD_URLS. Returns NULL, with the reason, if none has it.
 */
struct debug_file *dwarf_file_find(const struct profile *profile,
				   const struct profile_module *module, struct error *error);

/* Closes a file, or NULL. */
void debug_file_free(struct debug_file *file);
DEFINE_CLEANUP(struct debug_file, debug_file_free)

/* What to tell a user who needs the file of a module that has no build id. */
static inline const char *way_to_build_id(const struct profile *profile)
{
	return profile_counter_sum(profile, COUNTER_IMPORTED)
		       ? "the text of perf has none, so record with \"thprofctl record\", or print source lines with \"perf script -F +srcline\""
		       : "link it with -Wl,--build-id";
}
