/*
 * A stack's outline has all that a table by thread can name: the innermost frame of each module and
 * kind of function, the program's innermost own function with the one that it calls, and the
 * markers. Most stacks have the same outline as many others.
 */
#pragma once

#include "lib/profile/profile.h"

struct outline_place {
	u32 sort;
	u32 frame; /* without its address and line; 0 until it is needed */
};

/* It adds the outlines to the profile, which may go on growing. */
struct outliner {
	struct profile *profile;
	id_list by_stack;   /* its outline, or 0 */
	id_list run_starts; /* by stack: its shortest part that ends in the same run of frames of
			       one sort */
	id_list function_sorts;
	VECTOR(struct outline_place) places; /* by frame */
	struct pool sorts, nodes;
	id_list kept;
	u32 walks;
};

struct outliner outliner_new(struct profile *profile);
void outliner_release(struct outliner *outliner);

u32 outline_of(struct outliner *outliner, u32 stack);
