/* Reads a profile from a file of any kind that thprofctl takes. */
#pragma once

#include "lib/base/log.h"
#include "lib/profile/profile.h"

/*
 * Reads the file at `path`, or stdin for "-". Of perf's text it takes the samples of `event`, which
 * may be NULL. Returns 0, or a negative errno after logging.
 */
int input_load(const char *path, const char *event, struct profile *profile);

/* What messages call the input at `path`. */
const char *input_name(const char *path);

/*
 * Reads `fd` to its end, telling its kind by its content. Returns 1, 0 for a recording that stops
 * early, or a negative errno.
 */
int input_read(int fd, const char *event, struct profile *profile, struct error *error);
