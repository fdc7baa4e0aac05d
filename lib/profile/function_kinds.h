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
	FUNCTION_JAVA,	 /* a method of any language on the JVM */
	FUNCTION_JAVASCRIPT,
	FUNCTION_PHP,
	FUNCTION_RUBY,
	FUNCTION_KINDS,
};

extern const struct function_kind_info {
	const char *name;   /* in JSON */
	const char *suffix; /* of a function's name, such as "_[k]" */
	/*
	 * Only for the functions of a script. Such a function is shown with its file, as in
	 * "Orders.run (orders.py)", and its interpreter's own functions are hidden.
	 */
	const char *const *script_extensions; /* up to a NULL, as are the next */
	/* Its standard library, as far as it is no more than a way to wait: */
	const char *const *library_files, *const *library_prefixes;
} function_kinds[FUNCTION_KINDS];

static inline bool kind_is_script(u32 kind)
{
	return function_kinds[kind].script_extensions;
}
