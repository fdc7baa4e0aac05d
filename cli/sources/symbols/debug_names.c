#include "cli/sources/symbols/debug_names.h"

#include <string.h>

#include "cli/sources/lines/debug_search.h"
#include "lib/base/demangle.h"
#include "lib/base/io.h"
#include "lib/elf/plt.h"

struct debug_names {
	struct symbol_table table;
	char **source_names; /* by symbol, as they are needed */
	struct pool unsized; /* the `name` of each symbol whose end is a guess */
	/* The exported names that yield to another at their address, and those addresses: */
	struct string_pool aliases;
	VECTOR(u64) alias_addresses;
};

void debug_names_free(struct debug_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; names->source_names && i < names->table.symbols.count; i++)
		free(names->source_names[i]);
	free(names->source_names);
	symbol_table_release(&names->table);
	pool_release(&names->unsized);
	string_pool_release(&names->aliases);
	free(names->alias_addresses.items);
	free(names);
}

static void add_alias(struct debug_names *names, const char *linker_name, u64 address)
{
	AUTO_FREE char *name = demangle(linker_name);

	if (string_pool_intern(&names->aliases, name, strlen(name)) == names->alias_addresses.count)
		VECTOR_PUSH(&names->alias_addresses, address);
}

/* Notes what the finished table no longer tells. */
static void note_candidates(struct debug_names *names)
{
	const struct symbol_table *table = &names->table;
	struct symbol best = {};

	for (size_t i = 0; i < table->candidates.count; i++) {
		const struct symbol_candidate *candidate = &table->candidates.items[i];
		const char *name = symbol_name(table, &candidate->symbol);

		if (!i || best.start != candidate->symbol.start)
			best = candidate->symbol;
		if (!name || !best.name)
			continue;
		if (!candidate->symbol.size)
			pool_intern(&names->unsized, &candidate->symbol.name);
		if (candidate->source != SYMBOL_LOCAL &&
		    strcmp(name, symbol_name(table, &best)) != 0)
			add_alias(names, name, table->base + best.start);
	}
}

/* Not libelf but the daemon's reader, with its limits: this runs for anybody's binaries. */
struct search {
	struct debug_search base;
	struct symbol_table table;
	struct elf_file *debug;	 /* the result: its .symtab is in the table */
	struct elf_file *binary; /* the first right file that has none, or NULL */
};

static void close_file(struct elf_file *file)
{
	if (file)
		closep(&file->fd);
	elf_file_free(file);
}

static void search_release(struct search *search)
{
	symbol_table_release(&search->table);
	close_file(search->debug);
	close_file(search->binary);
}

static bool take_symbols(struct debug_search *base, int opened, UNUSED const char *path)
{
	struct search *search = (struct search *)base;
	AUTO_CLOSE int fd = opened;
	CLEANUP(elf_file_freep) struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd);
	AUTO_BUFFER struct buffer link = {};
	char id[BUILD_ID_TEXT_SIZE];
	u32 checksum;

	if (!file)
		return false;
	(base->is_go ? elf_file_go_build_id : elf_file_build_id)(file, id);
	if (!debug_search_matches(base, fd, id))
		return false;
	debug_search_note_link(base, elf_file_debug_link(file, &link, &checksum));

	struct elf_file **role = symbol_table_add_elf(&search->table, file, SHT_SYMTAB)
					 ? &search->debug
					 : &search->binary;

	if (!*role) {
		*role = TAKE_PTR(file);
		take_fd(&fd);
	}
	return search->debug;
}

struct debug_names *debug_names_read(const struct profile *profile,
				     const struct profile_module *module, bool may_download)
{
	CLEANUP(search_release)
	struct search search = { .base = debug_search_for(profile, module) };

	search.base.take = take_symbols;
	symbol_table_init(&search.table, module->text_address);
	if (!debug_search_run(&search.base, profile_string(profile, module->path), may_download))
		return NULL;

	const struct elf_file *code = search.binary ?: search.debug;
	struct debug_names *names = xcalloc(1, sizeof(*names));
	struct symbol_table *table = &names->table;

	*names = (struct debug_names){ .table = search.table, .unsized = POOL_OF(u32) };
	search.table = (struct symbol_table){};
	symbol_table_add_elf(table, code, SHT_DYNSYM);
	symbol_table_end_sections(table, search.debug);
	symbol_table_sort(table);
	plt_add_symbols(table, code);
	note_candidates(names);
	symbol_table_finish(table);
	names->source_names = xcalloc(table->symbols.count, sizeof(char *));
	return names;
}

static const char *source_name(struct debug_names *names, const struct symbol *symbol)
{
	if (!symbol || !symbol->name)
		return NULL;

	char **name = &names->source_names[symbol - names->table.symbols.items];

	return *name = *name ?: symbol_source_name(&names->table, symbol);
}

static const char *better_alias(struct debug_names *names, const char *recorded)
{
	u32 id = string_pool_find(&names->aliases, recorded);

	if (id == POOL_NONE)
		return NULL;
	return source_name(names,
			   symbol_table_find(&names->table, names->alias_addresses.items[id]));
}

/*
 * The daemon also has the unwind data, which ends a symbol that has no size where the next function
 * starts. A debug file lacks that data, but "module+0xSTART" tells the same.
 */
const char *debug_names_find(struct debug_names *names, const char *recorded, bool is_unnamed,
			     u64 address)
{
	const char *plus = is_unnamed ? strrchr(recorded, '+') : NULL;
	u64 start = plus ? strtoull(plus + 1, NULL, 16) : address;
	const struct symbol *symbol = symbol_table_find(&names->table, address ?: start);
	bool is_sure = symbol && pool_find(&names->unsized, &symbol->name) == POOL_NONE;

	if (is_sure)
		return source_name(names, symbol);
	if (!is_unnamed)
		return better_alias(names, recorded);
	if (symbol && start != address && start != names->table.base + symbol->start) {
		const struct symbol *first = symbol_table_find(&names->table, start);

		/* A name at the function's start gets all of it, whatever labels follow. */
		if (first && first->name && start == names->table.base + first->start)
			return source_name(names, first);
		if (start > names->table.base + symbol->start)
			return NULL;
	}
	return source_name(names, symbol);
}
