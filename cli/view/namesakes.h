/*
 * A script's function is shown with the last part of its path, which many files share: views.py,
 * index.js. Functions that would then look alike get as many folders as tell them apart.
 */
#pragma once

#include "lib/profile/profile.h"

/* Fills in the `namesakes` of profiles. Those that are to be compared get the same folders. */
void find_namesakes(struct profile *const *profiles, size_t count);

/* The end of a function's path that its label has. */
const char *shown_file(const struct profile *profile, const struct profile_function *function);

/* The same if it had no namesakes. */
const char *plain_file(const struct profile *profile, const struct profile_function *function);
