/* The words for a profile's enums and nameless things, as output has them and input gives them. */
#pragma once

#include "lib/profile/profile.h"

/* Stands in for the stack of a sample without frames, where a format needs a function. */
#define MARKER_NO_FRAMES "[no frames]"
#define NAME_UNNAMED "[unnamed]"
#define NAME_NO_UNIT "[no unit]"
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

/* The word for an enum thread_state, such as "blocked". */
const char *state_name(u32 state);

/* The word for an enum wait_reason, such as "lock". */
const char *reason_name(u32 reason);

/* The value with this name, or -EINVAL. */
int state_parse(const char *name);
int reason_parse(const char *name);

/* The words that --by takes, by enum grouping and up to a NULL. */
extern const char *const grouping_names[];

/* One of them. */
const char *grouping_name(enum grouping grouping);

/* The grouping with this name; 0 or -EINVAL. */
int grouping_parse(const char *name, enum grouping *grouping);
