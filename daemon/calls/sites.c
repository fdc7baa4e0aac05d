#include "daemon/calls/sites.h"

#include <fnmatch.h>
#include <string.h>

#include "daemon/arch/arch.h"
#include "lib/base/demangle.h"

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

/* "parse" also names the compiler's clone of it, "parse.isra.0". */
static bool is_named_by(const char *glob, const char *linker_name, const char *name)
{
	AUTO_FREE char *original = allocated(strndup(name, strcspn(name, ".")));

	return !strcmp(glob, name) || !fnmatch(glob, name, 0) || !fnmatch(glob, original, 0) ||
	       !strcmp(glob, linker_name);
}

static bool jumps_to_its_start(const struct elf_file *file, u64 address, u64 size)
{
	AUTO_BUFFER struct buffer code = {};
	struct instruction instruction;
	u64 offset;

	if (!offset_of(&file->code, address, &offset) || !elf_file_read(file, offset, size, &code))
		return false;
	for (s64 at = 0;
	     (u64)at < size && arch_run_instruction(code.data + at, size - at, NULL, &instruction);
	     at += instruction.length)
		if (instruction.has_target && instruction.flow != FLOW_CALL &&
		    instruction.target == -at)
			return true;
	return false;
}

static bool is_wanted(const struct elf_file *file, const struct symbol_table *symbols,
		      const struct symbol_claim *claim, call_globs *globs)
{
	const char *linker_name = symbol_name(symbols, &claim->symbol);

	/* A compiler's cold part is only jumped to. */
	if (claim->source >= SYMBOL_LABEL || strstr(linker_name, ".cold"))
		return false;

	AUTO_FREE char *name = demangle(linker_name);
	bool wanted = false;

	for (size_t i = 0; i < globs->count; i++) {
		struct call_glob *glob = &globs->items[i];

		if (!is_named_by(glob->text, linker_name, name))
			continue;
		if (strstr(linker_name, ".part.")) {
			glob->matches_split = true;
		} else if (claim->is_chooser) {
			glob->matches_chooser = true;
		} else if (jumps_to_its_start(file, symbols->base + claim->symbol.start,
					      claim->symbol.size)) {
			glob->matches_loop = true;
		} else {
			glob->matches++;
			wanted = true;
		}
	}
	return wanted;
}

static void add_site(struct call_sites *found, u64 address)
{
	const struct binary *binary = found->binary;
	const struct symbol *symbol = symbol_table_find(&binary->symbols, address);
	const char *name = symbol ? symbol_name(&binary->symbols, symbol) : NULL;
	u64 offset;

	if (name && offset_of(&binary->code, address, &offset))
		VECTOR_PUSH(&found->sites, (struct call_site){ offset, demangle(name) });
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

		if (is_wanted(file, &symbols, claim, globs))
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
