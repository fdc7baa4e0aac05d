#include "lib/elf/symbols.h"

#include <string.h>

#include "lib/base/budget.h"
#include "lib/base/cursor.h"
#include "lib/base/demangle.h"
#include "lib/base/sort.h"

#define MAX_CANDIDATES (8 * 1000 * 1000)
#define MAX_NAMES_SIZE (512 * MIB)
#define MAX_NAME_LENGTH (16 * KIB)
#define MAX_NESTING 16
#define VERSION_HIDDEN 0x8000

void symbol_table_init(struct symbol_table *table, u64 base)
{
	*table = (struct symbol_table){ .base = base };
	buffer_add_byte(&table->names, 0);
}

void symbol_table_release(struct symbol_table *table)
{
	free(table->candidates.items);
	free(table->symbols.items);
	buffer_release(&table->names);
	source_names_release(&table->source_names);
	*table = (struct symbol_table){};
}

static void add_candidate(struct symbol_table *table, u64 address, u64 size, const char *name,
			  size_t length, struct symbol_candidate candidate)
{
	u64 start = address - table->base;

	if (start >= UINT32_MAX || size > UINT32_MAX - start ||
	    table->candidates.count >= MAX_CANDIDATES ||
	    table->names.size + length > MAX_NAMES_SIZE)
		return;
	/* Sorting the candidates takes a second array. */
	if (!budget_allows(length + table->candidates.count * sizeof(candidate)))
		return;
	candidate.symbol = (struct symbol){ start, size, length ? table->names.size : 0 };
	if (length) {
		buffer_add(&table->names, name, length);
		buffer_add_byte(&table->names, 0);
	}
	VECTOR_PUSH(&table->candidates, candidate);
}

void symbol_table_add(struct symbol_table *table, u64 address, u64 size, const char *name,
		      enum symbol_source source, bool reaches_next)
{
	add_candidate(table, address, size, name, name ? strnlen(name, MAX_NAME_LENGTH) : 0,
		      (struct symbol_candidate){ .source = source, .reaches_next = reaches_next });
}

static GElf_Sym next_symbol(struct cursor *in, size_t address_size)
{
	GElf_Sym symbol = { .st_name = cursor_fixed(in, 4) };

	if (address_size == 4) {
		symbol.st_value = cursor_fixed(in, 4);
		symbol.st_size = cursor_fixed(in, 4);
	}
	symbol.st_info = cursor_byte(in);
	symbol.st_other = cursor_byte(in);
	symbol.st_shndx = cursor_fixed(in, 2);
	if (address_size == 8) {
		symbol.st_value = cursor_fixed(in, 8);
		symbol.st_size = cursor_fixed(in, 8);
	}
	return symbol;
}

static bool is_code(const struct elf_file *file, const GElf_Sym *symbol)
{
	const struct elf_section *section = elf_file_section_at(file, symbol->st_shndx);
	int type = GELF_ST_TYPE(symbol->st_info);

	if (!file->has_section_headers)
		return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) && section &&
	       section->header.sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - section->header.sh_addr < section->header.sh_size;
}

/* Arm's assemblers mark where code and data begin, with labels such as "$x" and "$d.1". */
static bool is_mapping_symbol(const struct elf_file *file, const GElf_Sym *symbol, const char *name)
{
	return (file->header.e_machine == EM_AARCH64 || file->header.e_machine == EM_ARM) &&
	       GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && name[0] == '$';
}

static enum symbol_source source_of(const GElf_Sym *symbol, bool old_version)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
		return SYMBOL_LABEL;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return SYMBOL_LOCAL;
	return old_version ? SYMBOL_OLD_VERSION : SYMBOL_EXPORTED;
}

static bool read_symbols(const struct elf_file *file, u32 type, struct buffer *symbols,
			 struct buffer *names)
{
	const struct elf_section *section = elf_file_section_of_type(file, type);

	return elf_file_read_section(file, section, symbols) &&
	       elf_file_read_section(file, elf_file_section_at(file, section->header.sh_link),
				     names);
}

bool elf_symbols_visit(const struct elf_file *file, u32 type, symbol_visitor *visit, void *context)
{
	AUTO_BUFFER struct buffer symbols = {}, names = {};

	if (!read_symbols(file, type, &symbols, &names))
		return false;
	for (struct cursor in = cursor_on(symbols.data, symbols.size); cursor_left(&in);) {
		GElf_Sym symbol = next_symbol(&in, elf_file_address_size(file));

		if (!in.failed && symbol.st_shndx != SHN_UNDEF && symbol.st_name < names.size &&
		    visit(context, (const char *)names.data + symbol.st_name, &symbol))
			return true;
	}
	return false;
}

struct symbol_search {
	const char *name;
	GElf_Sym *found;
};

static bool is_wanted(void *context, const char *name, const GElf_Sym *symbol)
{
	const struct symbol_search *search = context;

	*search->found = *symbol;
	return strcmp(name, search->name) == 0;
}

bool elf_symbol_find(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	struct symbol_search search = { name, symbol };

	return elf_symbols_visit(file, SHT_DYNSYM, is_wanted, &search) ||
	       elf_symbols_visit(file, SHT_SYMTAB, is_wanted, &search);
}

bool symbol_table_add_elf(struct symbol_table *table, const struct elf_file *file, u32 type)
{
	AUTO_BUFFER struct buffer symbols = {}, names = {}, versions = {};
	size_t count_before = table->candidates.count;

	if (!read_symbols(file, type, &symbols, &names))
		return false;
	if (type == SHT_DYNSYM)
		elf_file_read_section(file, elf_file_section_of_type(file, SHT_GNU_versym),
				      &versions);
	buffer_reserve(&table->names, names.size);

	struct cursor in = cursor_on(symbols.data, symbols.size);
	struct cursor version = cursor_on(versions.data, versions.size);

	while (cursor_left(&in)) {
		GElf_Sym symbol = next_symbol(&in, elf_file_address_size(file));
		bool old_version = cursor_fixed(&version, 2) & VERSION_HIDDEN;

		if (in.failed || symbol.st_name >= names.size)
			continue;

		const char *name = (const char *)names.data + symbol.st_name;
		size_t length = strnlen(name, MAX_NAME_LENGTH);

		source_names_note(&table->source_names, &symbol, name, length);
		if (!is_code(file, &symbol))
			continue;

		const char *at_sign = memchr(name, '@', length);

		if (at_sign) {
			length = at_sign - name;
			old_version = at_sign[1] != '@';
		}
		if (is_mapping_symbol(file, &symbol, name))
			continue;
		/* Between two exported symbols lie any number of functions that are not listed. */
		if (length)
			add_candidate(table, symbol.st_value, symbol.st_size, name, length,
				      (struct symbol_candidate){
					      .source = source_of(&symbol, old_version),
					      .reaches_next = type == SHT_SYMTAB,
					      .is_ifunc = GELF_ST_TYPE(symbol.st_info) ==
							  STT_GNU_IFUNC });
	}
	return table->candidates.count > count_before;
}

void symbol_table_end_sections(struct symbol_table *table, const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (header->sh_flags & SHF_EXECINSTR)
			symbol_table_add(table, header->sh_addr + header->sh_size, 0, NULL,
					 SYMBOL_UNNAMED, false);
	}
}

bool symbol_table_add_variables(struct symbol_table *table, const struct elf_file *file, u32 type)
{
	const struct elf_section *data = elf_file_section(file, ".data"),
				 *bss = elf_file_section(file, ".bss");
	AUTO_BUFFER struct buffer symbols = {}, names = {};
	size_t count_before = table->candidates.count;

	if (!read_symbols(file, type, &symbols, &names))
		return false;
	for (struct cursor in = cursor_on(symbols.data, symbols.size); cursor_left(&in);) {
		GElf_Sym symbol = next_symbol(&in, elf_file_address_size(file));
		const struct elf_section *section = elf_file_section_at(file, symbol.st_shndx);

		if (in.failed || symbol.st_name >= names.size ||
		    GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size < sizeof(u32) ||
		    !section || (section != data && section != bss))
			continue;

		const char *name = (const char *)names.data + symbol.st_name;

		add_candidate(table, symbol.st_value, symbol.st_size, name,
			      strnlen(name, MAX_NAME_LENGTH),
			      (struct symbol_candidate){ .source = source_of(&symbol, false) });
	}
	return table->candidates.count > count_before;
}

static size_t leading_underscores(const char *name)
{
	return is_mangled(name) ? 0 : strspn(name, "_");
}

/* Of aliases, people know "write" and not "__libc_write", "free" and not "cfree". */
static int compare_aliases(const void *left, const void *right, void *names)
{
	const struct symbol_candidate *a = left, *b = right;

	if (a->source >= SYMBOL_LABEL || b->source >= SYMBOL_LABEL)
		if (a->source != b->source)
			return COMPARE(a->source, b->source);

	const char *a_name = (char *)names + a->symbol.name,
		   *b_name = (char *)names + b->symbol.name;

	return COMPARE(leading_underscores(a_name), leading_underscores(b_name)) ?:
	       COMPARE(a->source, b->source) ?:
	       COMPARE(strlen(a_name), strlen(b_name)) ?:
	       strcmp(a_name, b_name) ?: COMPARE(b->symbol.size, a->symbol.size);
}

void symbol_table_sort(struct symbol_table *table)
{
	struct symbol_candidate *candidates = table->candidates.items;
	size_t count = table->candidates.count;

	sort_by_number(candidates, count, sizeof(*candidates), sizeof(candidates->symbol.start));
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       candidates[end].symbol.start == candidates[first].symbol.start)
			end++;
		if (end - first > 1)
			qsort_r(candidates + first, end - first, sizeof(*candidates),
				compare_aliases, table->names.data);
	}
}

/* The number of items, each beginning with a struct symbol, that start below `start`. */
static size_t count_below(const void *items, size_t count, size_t item_size, u64 start)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		const struct symbol *symbol =
			(const void *)((const char *)items + middle * item_size);
		size_t quarter = (count - low) / 4 * item_size;

		/* The table is seldom in the CPU's cache, so both next steps are fetched meanwhile.
		 */
		__builtin_prefetch((const char *)symbol - quarter);
		__builtin_prefetch((const char *)symbol + quarter);
		if (symbol->start < start)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

size_t symbol_table_first_candidate(const struct symbol_table *table, u64 address)
{
	return count_below(table->candidates.items, table->candidates.count,
			   sizeof(struct symbol_candidate), address - table->base);
}

/* Takes the best of the candidates at one address, with a size from another if it has none. */
static struct symbol_candidate take_best(const struct symbol_table *table, size_t *at)
{
	const struct symbol_candidate *candidates = table->candidates.items;
	struct symbol_candidate best = candidates[*at];

	for (; *at < table->candidates.count && candidates[*at].symbol.start == best.symbol.start;
	     ++*at) {
		best.symbol.size = best.symbol.size ?: candidates[*at].symbol.size;
		best.reaches_next |= candidates[*at].reaches_next;
	}
	return best;
}

/* The functions around the address that settling has reached, the innermost last. */
struct nesting {
	struct symbol open[MAX_NESTING];
	size_t depth;
	u32 reached;
};

/* Gives the addresses below `limit` to the innermost function around each. */
static void settle_until(struct symbol_table *table, struct nesting *nesting, u32 limit)
{
	while (nesting->depth) {
		struct symbol inner = nesting->open[nesting->depth - 1];
		u32 end = MIN(inner.start + inner.size, limit);

		if (end > nesting->reached) {
			VECTOR_PUSH(&table->symbols,
				    (struct symbol){ nesting->reached, end - nesting->reached,
						     inner.name });
			nesting->reached = end;
		}
		if (inner.start + inner.size > limit)
			break;
		nesting->depth--;
	}
	nesting->reached = limit;
}

void symbol_table_finish(struct symbol_table *table)
{
	struct nesting nesting = {};

	symbol_table_sort(table);
	for (size_t at = 0; at < table->candidates.count;) {
		struct symbol_candidate candidate = take_best(table, &at);

		settle_until(table, &nesting, candidate.symbol.start);

		bool within_named = nesting.depth && nesting.open[nesting.depth - 1].name;

		if (within_named && (candidate.source >= SYMBOL_LABEL || !candidate.symbol.size))
			continue;
		if (!candidate.symbol.size && candidate.reaches_next &&
		    at < table->candidates.count)
			candidate.symbol.size =
				table->candidates.items[at].symbol.start - candidate.symbol.start;
		if (candidate.symbol.size && nesting.depth < MAX_NESTING)
			nesting.open[nesting.depth++] = candidate.symbol;
	}
	settle_until(table, &nesting, UINT32_MAX);

	free(TAKE_PTR(table->candidates.items));
	table->candidates.count = table->candidates.capacity = 0;
	table->symbols.capacity = table->symbols.count;
	table->symbols.items =
		xreallocarray(table->symbols.items, table->symbols.count, sizeof(struct symbol));
	table->names.capacity = table->names.size;
	table->names.data = xreallocarray(table->names.data, table->names.size, 1);
	source_names_finish(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, u64 address)
{
	u64 start = address - table->base;
	size_t count = count_below(table->symbols.items, table->symbols.count,
				   sizeof(struct symbol), start + 1);
	const struct symbol *symbol = count ? &table->symbols.items[count - 1] : NULL;

	return symbol && start - symbol->start < symbol->size ? symbol : NULL;
}

const char *symbol_name(const struct symbol_table *table, const struct symbol *symbol)
{
	return symbol->name ? (const char *)table->names.data + symbol->name : NULL;
}
