#include "lib/base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* Back-references let a short name expand without end. */
#define MAX_DEMANGLED_SIZE (16 * KIB)

struct output {
	char text[MAX_DEMANGLED_SIZE];
	size_t size;
	jmp_buf too_long;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *output);

static void add_text(const char *text, size_t size, void *context)
{
	struct output *output = context;

	/* The demanglers keep their state on the stack, and offer no other way to stop them. */
	if (size >= sizeof(output->text) - output->size)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->size, text, size);
	output->size += size;
}

static bool run(demangler *function, const char *symbol, struct output *output)
{
	output->size = 0;
	if (setjmp(output->too_long))
		return false;
	return function(symbol, DMGL_NO_OPTS, add_text, output) && output->size;
}

char *demangle(const char *symbol)
{
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return xstrdup(symbol);

	const char *suffix = text_ends_with(symbol, PLT_SUFFIX) ? PLT_SUFFIX : "";
	AUTO_FREE char *bare = allocated(strndup(symbol, strlen(symbol) - strlen(suffix)));
	AUTO_FREE struct output *output = xreallocarray(NULL, 1, sizeof(*output));
	char *optimizer_suffix = strstr(bare, ".llvm.");

	if (optimizer_suffix)
		*optimizer_suffix = '\0';
	/* Rust first: its older names are valid C++ names too, with the hash as their last part. */
	if (run(rust_demangle_callback, bare, output) ||
	    run(cplus_demangle_v3_callback, bare, output))
		return xasprintf("%.*s%s", (int)output->size, output->text, suffix);
	return xstrdup(symbol);
}
