/* Where a result goes: stdout, or a file that takes its name only once it is whole. */
#pragma once

#include "lib/base/base.h"

/* All zero is a closed one. */
struct output {
	FILE *file;
	char *path;
	char *temporary;
};

/*
 * Opens `path`, or stdout if that is NULL or "-". Refuses a terminal for a `binary` result.
 * Returns 0, or a negative errno after logging.
 */
int output_open(struct output *output, const char *path, bool binary);

/* Puts the file in its place; 0, or a negative errno after logging. */
int output_commit(struct output *output);

/* Closes the output. Without a commit, what was at its path stays. */
void output_release(struct output *output);
#define AUTO_OUTPUT CLEANUP(output_release)

/* Fails with -EEXIST, after logging, if writing `path` would replace the file `input`. */
int output_spare_input(const char *path, const char *input);
