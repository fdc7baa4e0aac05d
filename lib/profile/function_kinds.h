/* What a function is. A runtime with frames of its own is a name here and a row in the table. */
#pragma once

#include "lib/base/base.h"

/* These numbers are stored, so a new one goes last. */
enum function_kind {
	FUNCTION_NATIVE,
	FUNCTION_KERNEL,
	FUNCTION_INLINED,
	FUNCTION_JIT,
	FUNCTION_PYTHON,
	FUNCTION_MARKER, /* not code: one of the MARKER_ names */
	FUNCTION_KINDS,
};

extern const struct function_kind_info {
	const char *name;   /* in JSON */
	const char *suffix; /* of a function's name, such as "_[k]" */
	/*
	 * Only for the functions of a script. Such a function is shown with its file, as in
	 * "Orders.run (orders.py)", and its interpreter's own functions are hidden.
	 */
	const char *script_extension;
	const char *const *waiting_files; /* of its standard library, up to a NULL */
} function_kinds[FUNCTION_KINDS];

static inline bool kind_is_script(u32 kind)
{
	return function_kinds[kind].script_extension;
}
