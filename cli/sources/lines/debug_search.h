/* The places where a module's debug file may be, for source lines and for names alike. */
#pragma once

#include "lib/profile/profile.h"

/* Embedded in what `take` works on. */
struct debug_search {
	const char *id; /* the GNU build id in hex, or with `is_go` Go's own */
	bool is_go;
	u64 recorded_ns;
	char *link; /* the debug link of the first right file that has one */
	/* Takes over the descriptor of a file that is there, or a negative errno; true ends it. */
	bool (*take)(struct debug_search *search, int fd, const char *path);
};

/* A search for a module's files, still without `take`. */
struct debug_search debug_search_for(const struct profile *profile,
				     const struct profile_module *module);

/* Whether there is an id to check a file against. */
bool debug_search_has_id(const struct debug_search *search);

/* Whether the file `fd`, which has this id, is of the recorded build. */
bool debug_search_matches(const struct debug_search *search, int fd, const char *id);

/* Takes note of the debug link, or NULL, of a file that matches. */
void debug_search_note_link(struct debug_search *search, const char *link);

/*
 * Tries the path, /usr/lib/debug/.build-id, the debug link, debuginfod's cache and, if it may, its
 * servers. False if no file was taken.
 */
bool debug_search_run(struct debug_search *search, const char *path, bool may_download);
