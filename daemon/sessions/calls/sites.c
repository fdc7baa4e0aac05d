#include "daemon/sessions/calls/sites.h"

#include <fnmatch.h>
#include <string.h>

#include "daemon/sessions/calls/entry.h"
#include "daemon/runtimes/table.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

#define MAX_LISTED_NAMES 4

struct search {
	const struct elf_file *file;
	call_globs *globs;
	struct symbol_table symbols; /* its candidates, sorted */
	struct pool go_functions;    /* their addresses */
	struct pool entries;
};

struct entry {
	u64 function; /* its address */
	u64 probe;
	const struct symbol *wanted; /* the first of its symbols that a glob matches */
};

static bool offset_of(const elf_ranges *code, u64 address, u64 *offset)
{
	for (const struct elf_range *range = code->items; range < code->items + code->count;
	     range++) {
		*offset = range->offset + (address - range->address);
		if (address - range->address < range->size)
			return true;
	}
	return false;
}

/* Outside Go, "parse" also names the compiler's clone of it, "parse.isra.0". */
static bool is_named_by(const char *glob, const char *linker_name, const char *name, bool is_go)
{
	size_t length = strcmp(name, linker_name) ? length_without_clone(name)
						  : strcspn(name, is_go ? "" : ".");
	AUTO_FREE char *original = allocated(strndup(name, length));

	/* Assembly functions have this suffix in a symbol table, but not in Go's own. */
	if (is_go && text_ends_with(original, ".abi0"))
		*strrchr(original, '.') = '\0';
	return !strcmp(glob, name) || !fnmatch(glob, name, 0) || !fnmatch(glob, original, 0) ||
	       !strcmp(glob, linker_name);
}

/* Leaves `code` empty if the function's extent is not known. */
static void read_code(const struct elf_file *file, u64 address, u64 size, struct buffer *code)
{
	u64 offset;

	if (!offset_of(&file->code, address, &offset) || !elf_file_read(file, offset, size, code))
		code->size = 0;
}

/*
 * Go's own table gives one name to a function and to the wrappers that adapt its calling convention
 * or its type arguments. A call that passes both is one call.
 */
static bool wraps_its_namesake(const struct search *search, const struct symbol *symbol,
			       const struct buffer *code)
{
	const struct symbol_table *symbols = &search->symbols;
	s64 distance = entry_wrapped(code);
	size_t at = symbol_table_first_candidate(symbols, symbols->base + symbol->start + distance);

	if (!distance || at == symbols->candidates.count)
		return false;

	const struct symbol *wrapped = &symbols->candidates.items[at].symbol;

	return wrapped->start == symbol->start + distance && wrapped->name &&
	       strcmp(symbol_name(symbols, wrapped), symbol_name(symbols, symbol)) == 0;
}

static void add_entry(struct search *search, const struct symbol *symbol, bool is_go,
		      struct call_glob *glob)
{
	u64 address = search->symbols.base + symbol->start, offset;
	AUTO_BUFFER struct buffer code = {};

	read_code(search->file, address, symbol->size, &code);
	if (is_go && wraps_its_namesake(search, symbol, &code))
		return;
	if (!entry_find(&code, is_go, &offset)) {
		glob->matches_loop = true;
		return;
	}

	struct entry *entry = pool_get(&search->entries, &address);

	if (!entry->wanted)
		*entry = (struct entry){ address, address + offset, symbol };
	glob->matches++;
}

static void consider(struct search *search, const struct symbol_candidate *candidate)
{
	const char *linker_name = symbol_name(&search->symbols, &candidate->symbol);
	u64 address = search->symbols.base + candidate->symbol.start;
	bool is_go = pool_find(&search->go_functions, &address) != POOL_NONE;

	/* A C compiler's cold part is only jumped to. Go's linker marks places with empty symbols.
	 */
	if (candidate->source >= SYMBOL_LABEL || !linker_name ||
	    (is_go ? !candidate->symbol.size : !!strstr(linker_name, ".cold")))
		return;

	AUTO_FREE char *name = symbol_source_name(&search->symbols, &candidate->symbol);

	for (size_t i = 0; i < search->globs->count; i++) {
		struct call_glob *glob = &search->globs->items[i];

		if (!is_named_by(glob->text, linker_name, name, is_go))
			continue;
		if (!is_go && strstr(linker_name, ".part."))
			glob->matches_split = true;
		else if (candidate->is_ifunc)
			glob->matches_ifunc = true;
		else
			add_entry(search, &candidate->symbol, is_go, glob);
	}
}

/* As "__libc_write", "open64" and "parse.localalias" are of "write", "open" and "parse". */
static bool is_variant_of(const char *variant, const char *name)
{
	const char *within = strstr(variant, name += strspn(name, "_"));
	const char *rest = within ? within + strlen(name) : NULL;

	if (!within || (within != variant && (variant[0] != '_' || within[-1] != '_')))
		return false;
	return !*rest || *rest == '.' || strcmp(rest, "64") == 0 || text_starts_with(variant, "__");
}

static void add_other_name(struct string_pool *others, const struct symbol_table *symbols,
			   const struct symbol *symbol, const char *name)
{
	AUTO_FREE char *other = symbol_source_name(symbols, symbol);

	if (!is_variant_of(other, name) && !is_variant_of(name, other))
		string_pool_intern(others, other, strlen(other));
}

/* Linkers fold functions with the same code into one, which looks no different from an alias. */
static char *list_other_names(const struct symbol_table *symbols, const struct entry *entry,
			      const char *name)
{
	CLEANUP(string_pool_release) struct string_pool others = {};
	char *list = NULL;

	add_other_name(&others, symbols, entry->wanted, name);
	for (size_t at = symbol_table_first_candidate(symbols, entry->function);
	     at < symbols->candidates.count && others.strings.count <= MAX_LISTED_NAMES; at++) {
		const struct symbol_candidate *candidate = &symbols->candidates.items[at];

		if (symbols->base + candidate->symbol.start != entry->function)
			break;
		if (candidate->symbol.name && candidate->symbol.size &&
		    (candidate->source == SYMBOL_EXPORTED || candidate->source == SYMBOL_LOCAL))
			add_other_name(&others, symbols, &candidate->symbol, name);
	}
	for (size_t i = 0; i < others.strings.count; i++) {
		AUTO_FREE char *start = list;

		list = xasprintf("%s%s%.100s", start ?: "", start ? ", " : "",
				 i < MAX_LISTED_NAMES ? others.strings.items[i] : "and more");
	}
	return list;
}

static void add_site(struct call_sites *found, const struct search *search,
		     const struct entry *entry)
{
	const struct binary *binary = found->binary;
	const struct symbol *symbol = symbol_table_find(&binary->symbols, entry->function);
	const char *name = symbol ? symbol_name(&binary->symbols, symbol) : NULL;
	struct call_site site;

	if (!name || !offset_of(&binary->code, entry->probe, &site.offset))
		return;
	site.name = symbol_source_name(&binary->symbols, symbol);
	site.other_names = list_other_names(&search->symbols, entry, site.name);
	VECTOR_PUSH(&found->sites, site);
}

static void read_functions(struct search *search, const struct debug_finder *finder)
{
	CLEANUP(function_table_freep)
	struct function_table *functions = runtime_hooks.open_function_table(search->file);

	if (!binary_add_symbols(&search->symbols, search->file, finder) && functions)
		functions->add_symbols(functions, &search->symbols);
	symbol_table_sort(&search->symbols);
	for (u64 i = 0, start;
	     functions && i < functions->count && (start = functions->start_of(functions, i)); i++)
		pool_intern(&search->go_functions, &start);
}

static void search_release(struct search *search)
{
	symbol_table_release(&search->symbols);
	pool_release(&search->go_functions);
	pool_release(&search->entries);
}

void call_sites_find(struct call_sites *found, const struct elf_file *file,
		     const struct debug_finder *finder, call_globs *globs)
{
	CLEANUP(search_release)
	struct search search = {
		.file = file,
		.globs = globs,
		.go_functions = POOL_OF(u64),
		.entries = POOL_KEYED(struct entry, probe),
	};

	*found = (struct call_sites){};
	if (!file || !file->code.count)
		return;
	read_functions(&search, finder);
	for (size_t i = 0; i < search.symbols.candidates.count; i++)
		consider(&search, &search.symbols.candidates.items[i]);
	if (!search.entries.count)
		return;

	found->binary = binary_read(file, finder, &runtime_hooks);
	for (u32 i = 0; i < search.entries.count; i++)
		add_site(found, &search, pool_at(&search.entries, i));
	symbol_table_release(&found->binary->symbols);
	table_builder_release(&found->binary->unwind);
}

void call_sites_release(struct call_sites *found)
{
	for (size_t i = 0; i < found->sites.count; i++) {
		free(found->sites.items[i].name);
		free(found->sites.items[i].other_names);
	}
	free(found->sites.items);
	binary_free(found->binary);
	*found = (struct call_sites){};
}
