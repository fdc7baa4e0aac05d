/* --lines: source lines and inlined functions, from the debug files on this machine. */
#pragma once

#include "lib/profile/profile.h"

/* Gives the samples new stacks with all that can be found. May warn of modules that have none. */
void lines_add(struct profile *profile, bool warns);
