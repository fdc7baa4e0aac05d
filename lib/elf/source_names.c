#include "lib/elf/source_names.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/elf/symbols.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

#define ADA_MAIN_PREFIX "_ada_"
#define MAX_ADA_UNITS 65536
#define RUST_CLOSURE "$u7b$$u7b$closure$u7d$$u7d$"

/* The start of the name of a top-level package or subprogram, padded with NULs. */
struct ada_unit {
	char name[32];
};

struct namesake {
	u32 name;   /* its place in the table's names */
	u32 number; /* from 1, in order of address */
};

void source_names_release(struct source_names *names)
{
	pool_release(&names->ada_units);
	pool_release(&names->namesakes);
}

static struct ada_unit unit_of(const char *name, size_t length)
{
	struct ada_unit unit = {};

	for (size_t i = 0; i < MIN(length, sizeof(unit.name)); i++) {
		if (strchr("-.@", name[i]) || (name[i] == '_' && name[i + 1] == '_'))
			break;
		unit.name[i] = name[i];
	}
	return unit;
}

/*
 * GNAT's "orders__run" cannot be told from a C name such as "bpf_map__fd". But each of its units
 * leaves a mark: its source file, "orders_E" for its elaboration, or "ordersS" for its version.
 */
void source_names_note(struct source_names *names, const GElf_Sym *symbol, const char *name,
		       size_t length)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	const char *end = name + length;

	if (length < 2 || symbol->st_shndx == SHN_UNDEF || names->ada_units.count >= MAX_ADA_UNITS)
		return;
	if (type == STT_OBJECT && strcmp(end - 2, "_E") == 0)
		length -= 2;
	else if (type == STT_OBJECT && symbol->st_size == 4 && strchr("SB", end[-1]))
		length--;
	else if (type == STT_FUNC && name[0] == '_' && text_starts_with(name, ADA_MAIN_PREFIX))
		length = end - (name += strlen(ADA_MAIN_PREFIX));
	else if (type != STT_FILE || fnmatch("*.ad[bs]", name, 0) != 0)
		return;
	if (name[0] < 'a' || name[0] > 'z')
		return;

	struct ada_unit unit = unit_of(name, length);

	if (!names->ada_units.count)
		names->ada_units = POOL_OF(struct ada_unit);
	pool_intern(&names->ada_units, &unit);
}

static bool is_ada(const struct source_names *names, const char *name)
{
	if (!names->ada_units.count)
		return false;
	if (text_starts_with(name, ADA_MAIN_PREFIX))
		return true;

	struct ada_unit unit = unit_of(name, strlen(name));

	return strstr(name, "__") && pool_find(&names->ada_units, &unit) != POOL_NONE;
}

/* Rust's legacy scheme tells the closures of one function apart only by their hashes. */
static const char *closure_hash(const char *name)
{
	const char *hash = rust_legacy_hash(name);
	size_t length = strlen(RUST_CLOSURE);

	return hash && (size_t)(hash - name) > length &&
			       !memcmp(hash - length, RUST_CLOSURE, length)
		       ? hash
		       : NULL;
}

/* Whether a mangled symbol is a copy of a function that the optimizer has made to replace it. */
static bool is_optimized_copy(const char *name)
{
	const char *suffix = name + mangled_length(name);

	return *suffix &&
	       fnmatch("+(.@(isra|constprop|part|lto_priv|llvm|__uniq|specialized).+([0-9]))",
		       strlen(suffix) < 128 ? suffix : "", FNM_EXTMATCH) == 0;
}

static void add_namesake(struct source_names *names, u32 name, u32 number)
{
	if (!names->namesakes.count)
		names->namesakes = POOL_KEYED(struct namesake, number);
	((struct namesake *)pool_get(&names->namesakes, &name))->number = number;
}

/* The mangled name of a function, but not of a cold part, which is only jumped to; or NULL. */
static const char *mangled_function(const struct symbol_table *table, size_t index)
{
	const char *name = symbol_name(table, &table->symbols.items[index]);

	return name && is_mangled(name) && !strstr(name, ".cold") ? name : NULL;
}

typedef VECTOR(u32) numbers;

/* The number that goes with the first `length` bytes of a name; 0 at first. */
static u32 *number_of(struct string_pool *keys, numbers *values, const char *name, size_t length)
{
	u32 id = string_pool_intern(keys, name, length);

	while (values->count <= id)
		VECTOR_PUSH(values, 0);
	return &values->items[id];
}

static void number_closures(struct symbol_table *table)
{
	CLEANUP(string_pool_release) struct string_pool keys = {};
	numbers values = {};

	for (size_t i = 0; i < table->symbols.count; i++) {
		const char *name = symbol_name(table, &table->symbols.items[i]);
		const char *hash = name ? closure_hash(name) : NULL;

		if (!hash)
			continue;

		/* Several code generation units may each have a copy of one closure. */
		u32 number = *number_of(&keys, &values, name, mangled_length(name));

		if (!number)
			number = ++*number_of(&keys, &values, name, hash - name);
		*number_of(&keys, &values, name, mangled_length(name)) = number;
		if (number > 1)
			add_namesake(&table->source_names, table->symbols.items[i].name, number);
	}
	free(values.items);
}

static int compare_stems(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;
	size_t a_length = strcspn(a, "."), b_length = strcspn(b, ".");

	return COMPARE(a_length, b_length) ?: memcmp(a, b, a_length);
}

/* A copy needs its suffix only if the function itself, or another copy, is there too. */
static void mark_copies(struct symbol_table *table)
{
	VECTOR(const char *) copies = {};

	for (size_t i = 0; i < table->symbols.count; i++) {
		const char *name = mangled_function(table, i);

		if (name && strchr(name, '.') && !rust_legacy_hash(name) && is_optimized_copy(name))
			VECTOR_PUSH(&copies, name);
	}
	if (!copies.count)
		return;
	VECTOR_SORT(&copies, compare_stems);
	for (size_t i = 0; i < table->symbols.count; i++) {
		const char *name = mangled_function(table, i), **end = copies.items + copies.count;
		const char **at = name ? bsearch(&name, copies.items, copies.count, sizeof(name),
						 compare_stems)
				       : NULL;
		u32 place = at ? *at - (const char *)table->names.data : 0;

		/* Those with one stem are all marked at once. */
		if (!at || !strcmp(*at, name) ||
		    (table->source_names.namesakes.count &&
		     pool_find(&table->source_names.namesakes, &place) != POOL_NONE))
			continue;
		while (at > copies.items && !compare_stems(at - 1, &name))
			at--;
		for (; at < end && !compare_stems(at, &name); at++)
			add_namesake(&table->source_names, *at - (const char *)table->names.data,
				     1);
	}
	free(copies.items);
}

void source_names_finish(struct symbol_table *table)
{
	number_closures(table);
	mark_copies(table);
}

char *symbol_source_name(const struct symbol_table *table, const struct symbol *symbol)
{
	const struct source_names *names = &table->source_names;
	const char *name = symbol_name(table, symbol);

	if (!is_mangled(name))
		return is_ada(names, name) ? demangle_ada(name) : xstrdup(name);

	u32 id = names->namesakes.count ? pool_find(&names->namesakes, &symbol->name) : POOL_NONE;
	u32 number =
		id == POOL_NONE ? 0 : ((struct namesake *)pool_at(&names->namesakes, id))->number;
	size_t length = mangled_length(name);
	AUTO_FREE char *told =
		number > 1 ? xasprintf("%.*s.%u%s", (int)length, name, number, name + length)
		: !number && is_optimized_copy(name) ? allocated(strndup(name, length))
						     : xstrdup(name);

	return demangle(told);
}
