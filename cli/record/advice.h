/* Tells what a runtime needs for its functions to be named. */
#pragma once

#include "lib/profile/profile.h"

/* Warns once of each interpreter that is not known, and each runtime that has no perf map. */
void advise_on_runtimes(const struct profile *profile);
