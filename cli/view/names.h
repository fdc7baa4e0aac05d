/* What functions, frames and groups are called. All are raw text, not yet safe to print. */
#pragma once

#include "cli/print/words.h"
#include "cli/view/view.h"

/* A function's name with its suffix, to be freed. */
char *function_label(const struct profile *profile, u32 function);

/* The same for a sentence, in which a Java method has neither its package nor its file. */
char *function_brief_label(const struct profile *profile, u32 function);

/*
 * A function's name without what only tells it from its namesakes, to be freed: a Python method's
 * class, or the suffix of a compiler's clone.
 */
char *function_bare_name(const struct profile *profile, u32 function);

/* A function's label with any name, and no folders, to be freed. */
char *function_plain_label(const struct profile *profile, u32 function, const char *name);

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
