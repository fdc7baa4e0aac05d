/* Debug files from the servers in DEBUGINFOD_URLS, with progress and within a time limit. */
#pragma once

#include "lib/base/base.h"

/* Whether DEBUGINFOD_URLS names a server. */
bool debuginfod_is_wanted(void);

/* Where an earlier download for a build id would lie, to be freed; NULL if no server is named. */
char *debuginfod_cached_path(const char *build_id);

/*
 * A descriptor of the debug file, or a negative errno. `name` is for messages. Once the servers
 * have been silent for too long, or all downloads together have used up their time, it warns, and
 * fails at once for the next ten minutes.
 */
int debuginfod_download(const char *build_id, const char *name);

/* The same for a source file of that build, by its path in the DWARF. */
int debuginfod_download_source(const char *build_id, const char *path);
