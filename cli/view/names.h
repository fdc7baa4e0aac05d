/* What functions, frames and groups are called. All are raw text, not yet safe to print. */
#pragma once

#include "cli/view/view.h"

#define NAME_UNNAMED "[unnamed]"
#define NAME_UNKNOWN_THREAD "[unknown thread]"
#define NAME_ALL_THREADS "[all threads]" /* of input that names none */

/* `name`, or NAME_UNNAMED if it is empty. */
static inline const char *name_or_unnamed(const char *name)
{
	return *name ? name : NAME_UNNAMED;
}

/* The word for an enum function_kind in JSON, such as "kernel". */
const char *kind_name(u32 kind);

/* What ends the name of a function of this kind, such as "_[k]"; for some it is empty. */
const char *kind_suffix(u32 kind);

/* A function's name with its suffix, to be freed. */
char *function_label(const struct profile *profile, u32 function);

/*
 * A function's name without what only tells it from its namesakes, to be freed: a Python method's
 * class, or the suffix of a compiler's clone.
 */
char *function_bare_name(const struct profile *profile, u32 function);

/* A function's label with its bare name, to be freed. */
char *function_bare_label(const struct profile *profile, u32 function);

/* function_label() for a frame; under --lines, with its file and line where they are known. */
char *frame_label(const struct view *view, u32 frame);

/* A group's labels in one line, to be freed: "redis-server (812) / io_thd_1 (815)". */
char *group_label(const struct view *view, const struct view_group *group);

/* Whether a function is the marker with this MARKER_ name. */
bool function_is_marker(const struct profile *profile, u32 function, const char *marker);

/* The name of a function's module, or an empty one. */
const char *module_name(const struct profile *profile, u32 function);
