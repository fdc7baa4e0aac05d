/*
 * libdw's own look-ups do not serve here: dwarf_addrdie() needs .debug_aranges, which clang leaves
 * out, and dwarf_getscopes() walks a whole unit for each address.
 */
#include "cli/sources/lines/source_map.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

#include "cli/sources/code/checksums.h"
#include "lib/base/alloc.h"
#include "lib/base/demangle.h"

/* Of scopes within scopes: a damaged file must not exhaust the stack. */
#define MAX_NESTING 512
#define MAX_ORIGINS 16

struct range {
	u64 start, end;
	Dwarf_Die die;
	size_t unit;
};

typedef VECTOR(struct range) range_list;

struct unit {
	Dwarf_Die die;
	Dwarf_Die contents; /* the same, or with -gsplit-dwarf the unit in the .dwo file */
	bool is_indexed;
	range_list functions;
};

struct source_map {
	VECTOR(struct unit) units;
	range_list ranges;
};

static void add_ranges(range_list *list, Dwarf_Die *die, size_t unit)
{
	Dwarf_Addr base, start, end;

	/* The linker moves code that it has dropped to the address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			VECTOR_PUSH(list, (struct range){ start, end, *die, unit });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->end, b->end);
}

static struct range *find_range(const range_list *list, u64 address)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < list->items[low - 1].end ? &list->items[low - 1] : NULL;
}

struct source_map *source_map_new(Dwarf *dwarf)
{
	struct source_map *map = xcalloc(1, sizeof(*map));
	struct unit unit = {};
	u8 type;

	for (Dwarf_CU *at = NULL;
	     dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.die, &unit.contents) == 0;) {
		if (type != DW_UT_compile && type != DW_UT_skeleton)
			continue;
		if (type == DW_UT_compile || !unit.contents.addr)
			unit.contents = unit.die;
		add_ranges(&map->ranges, &unit.die, map->units.count);
		VECTOR_PUSH(&map->units, unit);
	}
	VECTOR_SORT(&map->ranges, compare_ranges);
	return map;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	for (size_t i = 0; i < map->units.count; i++)
		free(map->units.items[i].functions.items);
	free(map->units.items);
	free(map->ranges.items);
	free(map);
}

static void index_functions(range_list *functions, Dwarf_Die *scope, int nesting)
{
	Dwarf_Die child;

	if (nesting > MAX_NESTING || dwarf_child(scope, &child) != 0)
		return;
	do {
		if (dwarf_tag(&child) == DW_TAG_subprogram)
			add_ranges(functions, &child, 0);
		index_functions(functions, &child, nesting + 1);
	} while (dwarf_siblingof(&child, &child) == 0);
}

/* Finds the outermost inlined call within `scope` that holds the address. */
static bool find_inlined(Dwarf_Die *scope, u64 address, Dwarf_Die *found, int nesting)
{
	Dwarf_Die child;

	if (nesting > MAX_NESTING || dwarf_child(scope, &child) != 0)
		return false;
	do {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
			*found = child;
			return true;
		}
		if (tag == DW_TAG_lexical_block &&
		    find_inlined(&child, address, found, nesting + 1))
			return true;
	} while (dwarf_siblingof(&child, &child) == 0);
	return false;
}

/* dwarf_attr_integrate(), which in older libdw looks for DWARF 5's shared entries in this file. */
static Dwarf_Attribute *find_attribute(const Dwarf_Die *start, unsigned int name,
				       Dwarf_Attribute *attribute)
{
	Dwarf_Die die = *start;

	for (int i = 0; i < MAX_ORIGINS; i++) {
		if (dwarf_attr(&die, name, attribute))
			return attribute;
		if (!dwarf_attr(&die, DW_AT_abstract_origin, attribute) &&
		    !dwarf_attr(&die, DW_AT_specification, attribute))
			break;
		if (attribute->form == DW_FORM_ref_sup4)
			attribute->form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(attribute, &die))
			break;
	}
	return NULL;
}

static const char *get_string(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(find_attribute(die, name, &attribute));
}

static u32 get_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(find_attribute(die, name, &attribute), &value) == 0 ? value : 0;
}

/* Unlike dwarf_decl_file(), this takes the index 0 for a file, as DWARF 5 does. */
static const char *get_file(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Half version;
	Dwarf_Die unit;

	if (dwarf_formudata(find_attribute(die, name, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static void describe_function(Dwarf_Die *die, struct source_place *place)
{
	const char *home = get_file(die, DW_AT_decl_file);

	place->function = get_string(die, DW_AT_linkage_name);
	/* In C, a linkage name is an alias such as __GI_memcpy. */
	if (!place->function || !is_mangled(place->function))
		place->function = get_string(die, DW_AT_name);
	if (home && place->file && strcmp(home, place->file) == 0)
		place->first_line = get_number(die, DW_AT_decl_line);
}

size_t source_map_find(struct source_map *map, u64 address,
		       struct source_place places[SOURCE_MAX_LEVELS])
{
	const struct range *range = find_range(&map->ranges, address);

	if (!range)
		return 0;

	struct unit *unit = &map->units.items[range->unit];

	if (!unit->is_indexed) {
		index_functions(&unit->functions, &unit->contents, 0);
		VECTOR_SORT(&unit->functions, compare_ranges);
		unit->is_indexed = true;
	}

	const struct range *function = find_range(&unit->functions, address);
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	struct source_place innermost = { .folder = get_string(&unit->die, DW_AT_comp_dir) };
	int line, language = dwarf_srclang(&unit->contents);

	innermost.is_ada = language == DW_LANG_Ada83 || language == DW_LANG_Ada95;
	if (row && dwarf_lineno(row, &line) == 0) {
		innermost.file = dwarf_linesrc(row, NULL, NULL);
		innermost.line = MAX(line, 0);
	}
	if (!function) {
		places[0] = innermost;
		return innermost.file ? 1 : 0;
	}

	Dwarf_Die scope = function->die, inner;
	size_t count = 0;

	for (bool deeper = true; deeper && count < SOURCE_MAX_LEVELS; count++) {
		places[count] = innermost;
		deeper = find_inlined(&scope, address, &inner, 0);
		if (deeper) {
			places[count].file = get_file(&inner, DW_AT_call_file);
			places[count].line = get_number(&inner, DW_AT_call_line);
		}
		describe_function(&scope, &places[count]);
		if (deeper)
			scope = inner;
	}
	return count;
}

char *source_place_path(const struct source_place *place)
{
	if (!place->file || place->file[0] == '/' || !place->folder || place->folder[0] != '/')
		return xstrdup(place->file ?: "");
	return xasprintf("%s/%s", place->folder, place->file);
}

char *source_place_name(const struct source_place *place)
{
	return (place->is_ada ? demangle_ada : demangle)(place->function ?: "");
}

/* By now the section has been decompressed. */
static struct cursor line_tables(Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	for (Elf_Scn *section = NULL;
	     elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;
		bool is_wanted = name && (strcmp(name, ".debug_line") == 0 ||
					  strcmp(name, ".zdebug_line") == 0);
		Elf_Data *data = is_wanted ? elf_getdata(section, NULL) : NULL;

		if (data && data->d_buf)
			return cursor_on(data->d_buf, data->d_size);
	}
	return cursor_on("", 0);
}

const u8 *source_map_md5(struct source_map *map, u64 address, const char *path)
{
	const struct range *range = find_range(&map->ranges, address);
	Dwarf_Die *unit = range ? &map->units.items[range->unit].die : NULL;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word offset;
	size_t count;

	if (!unit || dwarf_getsrcfiles(unit, &files, &count) != 0 ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
		return NULL;

	struct cursor table = line_tables(dwarf_getelf(dwarf_cu_getdwarf(unit->cu)));
	struct source_place place = { .folder = get_string(unit, DW_AT_comp_dir) };

	cursor_slice(&table, offset);
	for (size_t i = 0; i < count; i++) {
		place.file = dwarf_filesrc(files, i, NULL, NULL);

		AUTO_FREE char *own = source_place_path(&place);

		if (strcmp(own, path) == 0)
			return line_table_md5(table, i);
	}
	return NULL;
}
