#include "lib/base/demangle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <setjmp.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* the Red Hat family's place for it */
#endif

/* Back-references let a short name expand without end. */
#define MAX_DEMANGLED_SIZE (16 * KIB)
#define MAX_D_SYMBOL_SIZE (4 * KIB)
#define MAX_D_ALLOCATED (4 * MIB)

#define DIGITS "0123456789"
#define RUST_HASH_DIGITS 16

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
	if (size)
		memcpy(output->text + output->size, text, size);
	output->size += size;
}

static bool fill(demangler *function, const char *symbol, int options, struct output *output)
{
	output->size = 0;
	if (setjmp(output->too_long))
		return false;
	return function(symbol, options, add_text, output) && output->size;
}

/* The name in the symbol's first `length` bytes, or NULL. */
static char *run(demangler *function, const char *symbol, size_t length, int options)
{
	struct output output;
	AUTO_FREE char *part = allocated(strndup(symbol, length));

	return fill(function, part, options, &output) ? allocated(strndup(output.text, output.size))
						      : NULL;
}

/* What follows a run of identifiers, each behind its length. */
static const char *skip_identifiers(const char *at, const char **last)
{
	while (isdigit((u8)*at)) {
		char *text;
		size_t length = strtoul(at, &text, 10);

		if (strnlen(text, length) < length)
			break;
		*last = at;
		at = text + length;
	}
	return at;
}

const char *rust_legacy_hash(const char *symbol)
{
	const char *last = "";

	return text_starts_with(symbol, "_ZN") && *skip_identifiers(symbol + 3, &last) == 'E' &&
			       text_starts_with(last, "17h") &&
			       strspn(last + 3, DIGITS "abcdef") == RUST_HASH_DIGITS
		       ? last
		       : NULL;
}

/* gcj marks a method's return type with a J, which C++ never has there. */
static bool is_java(const char *symbol)
{
	const char *last;

	return text_starts_with(symbol, "_ZN") &&
	       text_starts_with(skip_identifiers(symbol + 3, &last), "EJ");
}

static bool is_name_of(const char *name, const char *symbol, size_t length)
{
	AUTO_FREE char *other = run(cplus_demangle_v3_callback, symbol, length, DMGL_NO_OPTS);

	return other && strcmp(name, other) == 0;
}

/*
 * The second local class of one name in a function has "_0" behind its methods' names, and the
 * twelfth "__10_". libiberty leaves that out. Returns the class's number, or 0 for the first.
 */
static unsigned long local_number(const char *name, const char *symbol)
{
	for (const char *at = symbol; (at = strstr(at, "E_")); at++) {
		const char *digits = at + (at[2] == '_' ? 3 : 2);

		if (!isdigit((u8)*digits) || !is_name_of(name, symbol, at + 1 - symbol))
			continue;
		/* It belongs to a parameter's type if the name had ended before. */
		for (const char *end = symbol; (end = strchr(end, 'E')) < at; end++)
			if (is_name_of(name, symbol, end + 1 - symbol))
				return 0;
		return 2 + (at[2] == '_' ? strtoul(digits, NULL, 10) : (u8)(*digits - '0'));
	}
	return 0;
}

static char *cxx_name(const char *symbol, size_t length)
{
	AUTO_FREE char *name = run(cplus_demangle_v3_callback, symbol, length,
				   is_java(symbol) ? DMGL_JAVA : DMGL_NO_OPTS);
	AUTO_FREE char *bare = allocated(strndup(symbol, length));
	unsigned long number = name && symbol[2] == 'Z' ? local_number(name, bare) : 0;

	return number ? xasprintf("%s.%lu", name, number) : TAKE_PTR(name);
}

/* The symbol that D's demangler is working on in this thread, and what it has allocated for it. */
static __thread struct {
	char *symbol;
	size_t allocated;
} d_run;

/*
 * libiberty's D and Ada demanglers allocate through these two. D's has no limit and no callback,
 * so past ours its input is spoilt: it then fails, and frees what it has.
 */
void *xrealloc(void *memory, size_t size)
{
	if (d_run.symbol && (d_run.allocated += size) > MAX_D_ALLOCATED)
		memset(d_run.symbol, '?', strlen(d_run.symbol));
	return xreallocarray(memory, size, 1);
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

/* Cuts "(int) const" off "app.Queue.push(int) const", but not a template's "!(int)". */
static void cut_d_parameters(char *name)
{
	char *at = strrchr(name, ')');

	if (!at || at[1 + strspn(at + 1, " abcdefghijklmnopqrstuvwxyz")])
		return;
	for (int depth = 0; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			if (at[-1] != '!')
				*at = '\0';
			return;
		}
	}
}

static char *d_name(const char *symbol, size_t length)
{
	if (length > MAX_D_SYMBOL_SIZE)
		return NULL;

	AUTO_FREE char *bare = allocated(strndup(symbol, length));

	d_run.symbol = bare;
	d_run.allocated = 0;

	AUTO_FREE char *name = dlang_demangle(bare, DMGL_NO_OPTS);

	d_run.symbol = NULL;
	if (!name || d_run.allocated > MAX_D_ALLOCATED || strlen(name) >= MAX_DEMANGLED_SIZE)
		return NULL;
	cut_d_parameters(name);
	return TAKE_PTR(name);
}

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && symbol[1] && strchr("ZRD", symbol[1]);
}

size_t mangled_length(const char *symbol)
{
	/* Only Rust's legacy names have dots of their own. */
	const char *from = rust_legacy_hash(symbol) ?: symbol;

	return from - symbol + strcspn(from, ".@");
}

/* Takes over `name`, which may be NULL. LLVM's ".llvm.HASH" differs from build to build. */
static char *with_suffix(char *name, const char *symbol, size_t length)
{
	AUTO_FREE char *own = name;
	const char *suffix = symbol + length, *hash = strstr(suffix, ".llvm.");

	if (!own)
		return xstrdup(symbol);
	if (!suffix[0])
		return TAKE_PTR(own);
	if (!hash)
		return xasprintf("%s%s", own, suffix);

	const char *digits = hash + strlen(".llvm.");

	return xasprintf("%s%.*s%s", own, (int)(hash - suffix), suffix,
			 digits + strcspn(digits, ".@"));
}

char *demangle(const char *symbol)
{
	if (!is_mangled(symbol))
		return xstrdup(symbol);

	size_t length = mangled_length(symbol);

	if (symbol[1] == 'D')
		return with_suffix(d_name(symbol, length), symbol, length);

	/* Rust first: its older names are valid C++ names too, with the hash as their last part. */
	char *name = run(rust_demangle_callback, symbol, length, DMGL_NO_OPTS);

	return with_suffix(name ?: cxx_name(symbol, length), symbol, length);
}

char *demangle_ada(const char *symbol)
{
	size_t length = strcspn(symbol, ".@");

	/* ada_demangle() has room for one stream attribute, and would write past it for more. */
	if (fnmatch("*S[RWIO]__[!0-9]*", symbol, 0) == 0)
		return xstrdup(symbol);

	AUTO_FREE char *bare = allocated(strndup(symbol, length));
	AUTO_FREE char *name = ada_demangle(bare, DMGL_NO_OPTS);

	/* A nested subprogram has a number that changes with those around it. */
	if (symbol[length] == '.' && isdigit((u8)symbol[length + 1]))
		length += 1 + strspn(symbol + length + 1, DIGITS);
	return with_suffix(name[0] == '<' ? NULL : TAKE_PTR(name), symbol, length);
}

/* In Go, D and Ada a dot also parts a package from its functions, so not every one will do. */
static bool is_clone_suffix(const char *suffix, bool has_scope)
{
	static const char *const numbered[] = {
		".isra.",   ".constprop.",   ".part.",	  ".cold.",    ".lto_priv.",
		".__uniq.", ".specialized.", "._omp_fn.", "._loopfn.", "._omp_cpyfn.",
	};

	if (has_scope)
		return !suffix[strspn(suffix, "._" DIGITS "abcdefghijklmnopqrstuvwxyz")];
	for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
		if (text_starts_with(suffix, numbered[i]) &&
		    isdigit((u8)suffix[strlen(numbered[i])]))
			return true;
	return strcmp(suffix, ".cold") == 0 || text_starts_with(suffix, ".omp_outlined");
}

size_t length_without_clone(const char *name)
{
	bool has_scope = strstr(name, "::");
	const char *dot = name;

	while (*dot && *(dot = strchrnul(dot + 1, '.')) && !is_clone_suffix(dot, has_scope))
		;
	return dot - name;
}
