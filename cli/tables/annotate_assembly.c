#include <errno.h>
#include <string.h>

#include "cli/sources/code/disassembly.h"
#include "cli/tables/annotate.h"
#include "cli/tables/cells.h"
#include "lib/base/demangle.h"
#include "lib/base/text.h"

/* Each takes a run of objdump. */
#define MAX_COPIES 32

static const struct column json_columns[] = {
	LISTING_JSON_COLUMNS,
	{ .key = "address" },
	{ .key = "instruction" },
	{ .key = "file" },
	{ .key = "line", .type = COLUMN_COUNT },
	{ .key = "inlined_function" },
	{ .key = "text" },
};

static const struct column text_columns[] = {
	LISTING_TEXT_COLUMNS,
	{ .heading = "ADDRESS", .type = COLUMN_COUNT },
	{ .heading = "INSTRUCTION" },
};

/* The function, one of its clones, or a function that it is inlined into. */
struct copy {
	struct code_range range;
	u32 first, end; /* of the annotation's addresses */
	double cost;
	bool is_host; /* only some of its instructions are the function's */
};

typedef VECTOR(struct copy) copy_list;

struct row {
	struct weight self, total;
	bool is_shown;
};

/* The source line of an instruction. */
struct origin {
	struct profile_function function; /* the innermost; it has a name only if it is inlined */
	u32 line;
	bool is_subject; /* the annotated function is among those inlined there */
};

struct table assembly_table(bool json)
{
	return json ? TABLE_OF(json_columns, true) : TABLE_OF(text_columns, false);
}

static int compare_copies(const void *left, const void *right)
{
	const struct copy *a = left, *b = right;

	return COMPARE(b->cost, a->cost) ?: COMPARE(a->first, b->first);
}

/* Returns the cost at addresses that are in no known function. */
static double find_copies(const struct listing *listing, const struct debug_elf *binary,
			  copy_list *copies)
{
	const struct profile *profile = listing->view->profile;
	const struct pool *costs = &listing->annotation->addresses;
	double unplaced = 0;

	for (u32 i = 0; i < costs->count; i++) {
		const struct place_cost *cost = place_cost_at(costs, i);
		struct copy *last = copies->count ? &copies->items[copies->count - 1] : NULL;
		struct code_range range;

		if (!last || cost->place.address >= last->range.end) {
			if (!binary_find_function(binary, listing->finder->debug,
						  cost->place.address, &range)) {
				unplaced += view_cost(listing->view, cost->total);
				continue;
			}
			VECTOR_PUSH(copies, (struct copy){ range, .first = i, .is_host = true });
			last = &copies->items[copies->count - 1];
		}
		last->end = i + 1;
		last->cost += view_cost(listing->view, cost->total);
		last->is_host &=
			profile_function(profile, profile_frame(profile, cost->frame)->function)
				->kind == FUNCTION_INLINED;
	}
	VECTOR_SORT(copies, compare_copies);
	return unplaced;
}

static struct origin find_origin(const struct listing *listing, u64 address)
{
	struct profile *profile = listing->view->profile;
	struct source_place places[SOURCE_MAX_LEVELS];
	size_t count =
		listing->finder->map ? source_map_find(listing->finder->map, address, places) : 0;
	struct origin origin = {};

	if (!count)
		return origin;

	AUTO_FREE char *path = source_place_path(&places[count - 1]);

	origin.function.file = profile_add_string(profile, path);
	origin.line = origin.function.file ? places[count - 1].line : 0;
	for (size_t i = 1; i < count; i++) {
		AUTO_FREE char *name = source_place_name(&places[i]);

		origin.function.name = profile_add_string(profile, name);
		origin.is_subject |= strcmp(name, listing->label) == 0;
	}
	return origin;
}

/* The address of a caller lies within its call instruction. */
static struct row *weigh_rows(const struct listing *listing, const struct copy *copy,
			      const instruction_list *list)
{
	struct row *rows = xcalloc(list->count, sizeof(*rows));
	size_t at = 0, shown = 0;

	for (u32 i = copy->first; i < copy->end; i++) {
		const struct place_cost *cost = place_cost_at(&listing->annotation->addresses, i);

		while (at + 1 < list->count && list->items[at + 1].address <= cost->place.address)
			at++;
		weight_add(&rows[at].self, cost->self);
		weight_add(&rows[at].total, cost->total);
		for (shown = MAX(shown, at - MIN(at, listing->context));
		     shown < list->count && shown <= at + listing->context; shown++)
			rows[shown].is_shown = true;
	}
	return rows;
}

static const char *code_of(const struct listing *listing, const struct origin *origin, u64 address)
{
	if (!origin->line)
		return NULL;
	return source_text_line(
		source_finder_get(listing->finder, &origin->function, address, origin->line).text,
		origin->line);
}

static void put_remark(const struct listing *listing, struct table *table, const char *address,
		       const char *text)
{
	listing_put_cells(listing, table, (struct weight){}, (struct weight){});
	table_text(table, address);
	listing_put_code(table, text);
}

static void put_origin(const struct listing *listing, struct table *table,
		       const struct origin *origin, u64 address)
{
	const char *code = code_of(listing, origin, address) ?: "";
	AUTO_FREE char *text = xasprintf(
		"%s:%u%s%s",
		text_basename(profile_string(listing->view->profile, origin->function.file)),
		origin->line, *code ? "  " : "", code + strspn(code, " \t"));

	put_remark(listing, table, "", text);
}

static void put_instruction(const struct listing *listing, struct table *table,
			    const struct instruction *instruction, const struct row *row,
			    const struct origin *origin)
{
	const struct profile *profile = listing->view->profile;
	AUTO_FREE char *address =
		xasprintf("%s%llx", table->json ? "0x" : "", instruction->address);
	AUTO_FREE char *text = xasprintf("%s%s", table->json ? "" : "    ", instruction->text);

	listing_put_cells(listing, table, row->self, row->total);
	table_text(table, address);
	listing_put_code(table, text);
	if (!table->json)
		return;
	table_text(table,
		   origin->function.file ? profile_string(profile, origin->function.file) : NULL);
	table_number(table, origin->line ? origin->line : NO_NUMBER);
	table_text(table,
		   origin->function.name ? profile_string(profile, origin->function.name) : NULL);
	table_text(table, code_of(listing, origin, instruction->address));
}

static void print_copy(const struct listing *listing, struct table *table, const struct copy *copy,
		       const instruction_list *list)
{
	AUTO_FREE struct row *rows = weigh_rows(listing, copy, list);
	u32 noted = listing->finder->files.count;
	struct origin previous = {};
	size_t next = 0;

	for (size_t i = 0; i < list->count; i++) {
		u64 address = list->items[i].address;

		if (!rows[i].is_shown)
			continue;

		struct origin origin = find_origin(listing, address);

		if (copy->is_host && !origin.is_subject && weight_is_zero(rows[i].total))
			continue;
		if (!table->json && next < i)
			put_remark(listing, table, "...", "");
		if (!table->json && origin.line &&
		    (origin.line != previous.line ||
		     origin.function.file != previous.function.file))
			put_origin(listing, table, &origin, address);
		put_instruction(listing, table, &list->items[i], &rows[i], &origin);
		previous = origin;
		next = i + 1;
	}
	if (!table->json && next < list->count)
		put_remark(listing, table, "...", "");
	if (!table->json)
		putchar('\n');
	for (; noted < listing->finder->files.count; noted++)
		listing_note(listing, pool_at(&listing->finder->files, noted));
	table_flush(table);
}

static int print_copies(const struct listing *listing, struct table *table,
			const struct debug_elf *binary, struct error *error)
{
	copy_list copies = {};
	double left_out = find_copies(listing, binary, &copies);
	AUTO_FREE struct copy *owned = copies.items;

	if (!copies.count)
		return error_set(
			error, -ENODATA,
			"neither a symbol nor unwind data says where its instructions begin; use a build that is not stripped");
	for (size_t i = 0; i < copies.count; i++) {
		CLEANUP(instruction_list_release) instruction_list list = {};

		if (i >= MAX_COPIES) {
			left_out += owned[i].cost;
			continue;
		}

		int r = disassemble(listing->objdump, binary, owned[i].range, &list, error);

		if (r < 0)
			return r;
		if (i == 0)
			listing_print_title(listing);
		print_copy(listing, table, &owned[i], &list);
	}
	if (left_out > 0)
		log_warning(
			"%s of %s is left out: only the %d costliest copies with known bounds are listed",
			number_percent(left_out,
				       view_cost(listing->view, listing->annotation->total))
				.text,
			listing->label, MAX_COPIES);
	return 0;
}

static int try_assembly(const struct listing *listing, struct table *table, struct error *error)
{
	const struct profile *profile = listing->view->profile;
	const struct profile_function *function = profile_function(profile, listing->function);

	if (function->kind == FUNCTION_KERNEL)
		return error_set(error, -ENODATA, "a recording has no addresses in the kernel");
	if (kind_is_script(function->kind))
		return error_set(error, -ENODATA,
				 "its code is in no binary; leave out --asm for its source");
	if (!listing->annotation->addresses.count ||
	    profile_string(profile, listing->finder->module->path)[0] != '/')
		return error_set(error, -ENODATA, "the input names no binary that has its code");

	CLEANUP(debug_elf_freep)
	struct debug_elf *binary = binary_open(profile, listing->finder->module, error);

	return binary ? print_copies(listing, table, binary, error) : -ENOENT;
}

int print_assembly(const struct listing *listing, struct table *table)
{
	struct error error;
	int r = try_assembly(listing, table, &error);

	return r < 0 ? log_error(r, "cannot disassemble %s: %s", listing->label, error.text) : 0;
}
