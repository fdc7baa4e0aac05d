/* The one call tree that all of the page's threads share. It has only what their samples use. */
#pragma once

#include "cli/view/view.h"

/* What a box of the flame graph stands for: a function or, under --lines, a line of it. */
struct path_frame {
	u32 function; /* among the paths' functions */
	u32 line;
	u32 origin; /* one of the profile's frames that look like this */
};

/* The root has the id 0, and a parent's id is the lower one. */
struct path_node {
	u32 parent, frame;
	u32 owner; /* the node that has its own time; see stack_owners() */
};

struct paths {
	struct pool functions; /* of the profile's function ids */
	struct pool frames, nodes;
	u32 *aliases;	/* see function_aliases() */
	u32 *of_stacks; /* the node of each stack that is used */
};

/* Its functions include the counted ones, and its nodes those of `more_stacks`. */
struct paths paths_make(const struct view *view, const id_list *more_stacks);

/* Frees the tables. */
void paths_release(struct paths *paths);

/* The place of one of the profile's functions among the paths' functions, or POOL_NONE. */
static inline u32 paths_function(const struct paths *paths, u32 function)
{
	return pool_find(&paths->functions, &paths->aliases[function]);
}
