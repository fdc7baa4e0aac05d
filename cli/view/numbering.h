/* Numbers what a view's samples use, so that an export holds nothing that was filtered out. */
#pragma once

#include "cli/view/view.h"

/* By the profile's id: a number from 1 on, in the order of the ids, or 0 for what is unused. */
struct numbering {
	u32 *stacks, *frames, *functions, *modules;
};

enum numbering_flag {
	NUMBER_NO_FRAMES = 1 << 0,  /* a sample without frames uses the stack view->no_frames */
	NUMBER_ATTRIBUTES = 1 << 1, /* the stacks in attributes are used too */
};

struct numbering numbering_make(const struct view *view, unsigned int flags);

/* The same, with more stacks than the samples have. */
struct numbering numbering_make_with(const struct view *view, unsigned int flags,
				     const id_list *stacks);

/* Numbers the functions and modules anew, with those whose calls were counted. */
void numbering_add_counted(struct numbering *used, const struct profile *profile);

/* Frees the arrays. */
void numbering_release(struct numbering *numbering);
#define AUTO_NUMBERING CLEANUP(numbering_release)
