/* Adds to a profile the functions that have no source, and the modules that are no file. */
#pragma once

#include "lib/profile/profile.h"

/* A module such as "[kernel]". */
u32 add_plain_module(struct profile *profile, const char *name, u32 flags);

/* Unless it is `named`, its name only stands in for one. */
u32 add_function(struct profile *profile, u32 module, const char *name, enum function_kind kind,
		 bool named);

/* A function without a name, in a module of its own that is called the same. */
u32 add_nameless(struct profile *profile, const char *name, u32 flags);
