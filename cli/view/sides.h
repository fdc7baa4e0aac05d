/* Where the two profiles of "diff" come from: each is a file or a range of the history. */
#pragma once

#include "cli/view/options.h"

struct sides {
	const char *before_since, *before_until; /* as typed, or NULL */
	const char *before_from, *before_to;

	struct view_options options[2]; /* before and after; they borrow the lists */
	char times[3][32];
};

/* Fills in `options` from the shared ones and the files; 0, or EXIT_USAGE after logging why not. */
int sides_choose(struct sides *sides, const struct view_options *shared, char **paths, int count);
