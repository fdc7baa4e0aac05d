/* Finds the source file of a frame, and says whether it is still the one that was recorded. */
#pragma once

#include "cli/sources/code/source_text.h"
#include "cli/sources/lines/debug_file.h"
#include "cli/sources/lines/source_map.h"
#include "lib/options/options.h"

/* From the worst to the best. Only the last three have text. */
enum source_state {
	SOURCE_MISSING,
	SOURCE_UNREADABLE,
	SOURCE_CHANGED,
	SOURCE_NEWER,	 /* than the binary or the recording, so it may have changed */
	SOURCE_FOUND,	 /* and nothing speaks against it */
	SOURCE_VERIFIED, /* by its checksum */
};

struct source_file {
	u32 file; /* string: its recorded path, and the key */
	enum source_state state;
	struct source_text *text; /* or NULL */
	char *path;		  /* where it was found, or NULL */
	char *problem;		  /* in words, with the way out; or NULL */
};

/* The files of one module, or of scripts. */
struct source_finder {
	const struct profile *profile;
	const struct profile_module *module;
	const text_list *folders; /* that sources have moved to */
	struct debug_file *debug; /* or NULL, and then `map` too */
	struct source_map *map;
	struct error no_debug; /* why not */
	struct pool files;
	size_t memory; /* that they take */
};

/* Opens the module's debug file, if it has one. */
struct source_finder *source_finder_new(const struct profile *profile, u32 module,
					const text_list *folders);

/* Frees a finder, or NULL, and its files. */
void source_finder_free(struct source_finder *finder);
DEFINE_CLEANUP(struct source_finder, source_finder_free)

/*
 * The file of a function, which has code at `address` and must have `last_line`. What it points to
 * lives as long as the finder. The result of the first call for a file stands.
 */
struct source_file source_finder_get(struct source_finder *finder,
				     const struct profile_function *function, u64 address,
				     u32 last_line);

/* The word for a state in JSON. */
const char *source_state_name(enum source_state state);
