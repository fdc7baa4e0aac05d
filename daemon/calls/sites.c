#include "daemon/calls/sites.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/demangle.h"

/* A compiler's cold part is jumped to. A part that it split off is called by the function itself.
 */
static bool is_entry(const struct symbol_claim *claim, const char *name)
{
	return claim->source < SYMBOL_LABEL && !strstr(name, ".cold") && !strstr(name, ".part.");
}

/* "parse" also names the compiler's clone of it, "parse.isra.0". */
static bool is_named_by(const char *glob, const char *linker_name, const char *name)
{
	AUTO_FREE char *original = allocated(strndup(name, strcspn(name, ".")));

	return !strcmp(glob, name) || !fnmatch(glob, name, 0) || !fnmatch(glob, original, 0) ||
	       !strcmp(glob, linker_name);
}

static bool is_wanted(const struct symbol_claim *claim, const char *linker_name, call_globs *globs)
{
	AUTO_FREE char *name = demangle(linker_name);
	bool wanted = false;

	for (size_t i = 0; i < globs->count; i++) {
		struct call_glob *glob = &globs->items[i];

		if (!is_named_by(glob->text, linker_name, name))
			continue;
		glob->matches_chooser |= claim->is_chooser;
		glob->matches += !claim->is_chooser;
		wanted |= !claim->is_chooser;
	}
	return wanted;
}

static void add_site(struct call_sites *found, u64 address)
{
	const struct binary *binary = found->binary;
	const struct symbol *symbol = symbol_table_find(&binary->symbols, address);
	const char *name = symbol ? symbol_name(&binary->symbols, symbol) : NULL;

	for (size_t i = 0; name && i < binary->code.count; i++) {
		const struct elf_range *code = &binary->code.items[i];

		if (address - code->address < code->size)
			VECTOR_PUSH(&found->sites,
				    (struct call_site){ code->offset + (address - code->address),
							demangle(name) });
	}
}

void call_sites_find(struct call_sites *found, const struct elf_file *file,
		     const struct debug_finder *finder, call_globs *globs)
{
	CLEANUP(symbol_table_release) struct symbol_table symbols = {};
	AUTO_POOL struct pool addresses = POOL_OF(u64);

	*found = (struct call_sites){};
	if (!file || !file->code.count)
		return;
	binary_add_symbols(&symbols, file, finder);
	for (size_t i = 0; i < symbols.claims.count; i++) {
		const struct symbol_claim *claim = &symbols.claims.items[i];
		const char *name = symbol_name(&symbols, &claim->symbol);

		if (name && is_entry(claim, name) && is_wanted(claim, name, globs))
			pool_intern(&addresses, &(u64){ symbols.base + claim->symbol.start });
	}
	if (!addresses.count)
		return;

	found->binary = binary_read(file, finder);
	for (u32 i = 0; i < addresses.count; i++)
		add_site(found, *(u64 *)pool_at(&addresses, i));
	symbol_table_release(&found->binary->symbols);
	table_builder_release(&found->binary->unwind);
}

void call_sites_release(struct call_sites *found)
{
	for (size_t i = 0; i < found->sites.count; i++)
		free(found->sites.items[i].name);
	free(found->sites.items);
	binary_free(found->binary);
	*found = (struct call_sites){};
}
