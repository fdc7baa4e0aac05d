/*
 * A stack's outline has all that a table by thread can name: the innermost frame of each module and
 * kind of function, the program's innermost own function with the one that it calls, and the
 * markers. Most stacks have the same outline as many others.
 */
#pragma once

#include "lib/profile/profile.h"

/* It adds the outlines to the profile, which may go on growing. */
struct outliner {
	struct profile *profile;
	id_list by_stack; /* its outline, or 0 */
	id_list by_frame; /* its place in `places` plus one, or 0 */
	struct pool sorts, places, nodes;
	id_list kept;
	u32 walks;
};

struct outliner outliner_new(struct profile *profile);
void outliner_release(struct outliner *outliner);

u32 outline_of(struct outliner *outliner, u32 stack);
