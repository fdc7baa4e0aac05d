#include <errno.h>
#include <string.h>

#include "cli/tables/annotate.h"
#include "cli/tables/cells.h"
#include "cli/view/names.h"
#include "lib/base/text.h"

#define MAX_INLINED_ROWS 10
/* Around a line of a function whose start is not known. */
#define BLIND_CONTEXT 4
#define MAX_METHOD_LINES 500

static const struct column json_columns[] = {
	LISTING_JSON_COLUMNS,	   { .key = "file" }, { .key = "line", .type = COLUMN_COUNT },
	{ .key = "source_state" }, { .key = "text" },
};

static const struct column text_columns[] = {
	LISTING_TEXT_COLUMNS,
	{ .heading = "LINE", .type = COLUMN_COUNT },
	{ .heading = "SOURCE" },
};

static const struct column inlined_json_columns[] = {
	WEIGHT_COLUMNS,
	{ .key = "function" },
	{ .key = "file" },
	{ .key = "line", .type = COLUMN_COUNT },
	{ .key = "source_state" },
	{ .key = "text" },
};

static const struct column inlined_text_columns[] = {
	LISTING_TEXT_COLUMNS,
	{ .heading = "AT", .type = COLUMN_COUNT },
	{ .heading = "FUNCTION", .drop_order = 1 },
	{ .heading = "LINE" },
	{ .heading = "SOURCE" },
};

/* The function's sampled lines in one file, ascending. */
struct section {
	const struct place_cost *costs;
	size_t count;
	struct source_file file;
};

struct table source_table(bool json)
{
	return json ? TABLE_OF(json_columns, true) : TABLE_OF(text_columns, false);
}

static const struct profile_function *function_of(const struct listing *listing,
						  const struct place_cost *cost)
{
	const struct profile *profile = listing->view->profile;

	return profile_function(profile, profile_frame(profile, cost->frame)->function);
}

static struct source_file file_of(const struct listing *listing, const struct place_cost *cost)
{
	const struct profile_frame *frame = profile_frame(listing->view->profile, cost->frame);

	if (!function_of(listing, cost)->file)
		return (struct source_file){};
	return source_finder_get(listing->finder, function_of(listing, cost), frame->address,
				 frame->line);
}

static void put_json_line(const struct listing *listing, struct table *table,
			  const struct source_file *file, u32 line)
{
	table_text(table, file->file ? profile_string(listing->view->profile, file->file) : NULL);
	table_number(table, line ? line : NO_NUMBER);
	table_text(table, source_state_name(file->state));
	table_text(table, source_text_line(file->text, line));
}

/* It goes on with the object of the line's row, which the table has not yet closed. */
static void put_json_inlined(const struct listing *listing, u32 file, u32 line)
{
	const struct annotation *annotation = listing->annotation;
	struct table table = TABLE_OF(inlined_json_columns, true);

	fputs(", \"inlined\": ", stdout);
	for (u32 i = 0; i < annotation->inlined.count; i++) {
		const struct place_cost *cost = place_cost_at(&annotation->inlined, i);

		if (cost->place.file != file || cost->place.line != line)
			continue;

		struct source_file source = file_of(listing, cost);

		put_weight_cells(&table, listing->view, cost->self, cost->total, annotation->total);
		table_text(&table, profile_string(listing->view->profile, cost->place.name));
		put_json_line(listing, &table, &source, cost->place.inner_line);
	}
	table_finish(&table);
}

/* `cost` is NULL for a line without samples. */
static void put_line(const struct listing *listing, struct table *table,
		     const struct source_file *file, u32 line, const struct place_cost *cost)
{
	static const struct place_cost none;

	listing_put_cells(listing, table, (cost ?: &none)->self, (cost ?: &none)->total);
	if (table->json) {
		put_json_line(listing, table, file, line);
		put_json_inlined(listing, file->file, line);
		return;
	}
	table_number(table, line ? line : NO_NUMBER);
	listing_put_code(table,
			 line ? source_text_line(file->text, line) : "(the line is not known)");
}

static size_t indentation(const char *line)
{
	return strspn(line, " \t");
}

/*
 * No debug format says where a function ends. It is taken to be before the next line that is not
 * indented more than its first, which only decides how much context is shown.
 */
static u32 last_line_to_show(const struct source_text *text, u32 first, u32 sampled, u32 context)
{
	size_t outer = indentation(source_text_line(text, first));
	u32 last = sampled;

	for (u32 line = sampled; line - sampled <= context && line <= text->starts.count; line++) {
		const char *code = source_text_line(text, line), *start = code + indentation(code);

		if (!*start)
			continue;
		if (line > first && indentation(code) <= outer && !strchr("{)#", *start)) {
			if (*start == '}' || strcmp(start, "end") == 0)
				return line;
			if (line > sampled)
				break;
		}
		last = line;
	}
	return last;
}

/* A class file has no first line of a method, so it is sought above a line of the body. Or 0. */
static u32 find_declaration(const struct source_text *text, const char *name, u32 line)
{
	AUTO_FREE char *declaration = xasprintf(" %s(", name);
	size_t inner = indentation(source_text_line(text, line));

	for (u32 at = line; at && line - at < MAX_METHOD_LINES; at--) {
		const char *code = source_text_line(text, at);

		if (indentation(code) < inner && strstr(code, declaration) &&
		    !text_ends_with(code, ";"))
			return at;
	}
	return 0;
}

/* For each line of the text whether it is shown, to be freed. */
static bool *choose_lines(const struct listing *listing, const struct section *section)
{
	const struct source_text *text = section->file.text;
	AUTO_FREE char *name = function_bare_name(listing->view->profile, listing->function);
	bool *shown = xcalloc(text->starts.count + 1, sizeof(bool));

	for (size_t i = 0; i < section->count; i++) {
		u32 line = section->costs[i].place.line;
		u32 first = function_of(listing, &section->costs[i])->line;

		if (!source_text_line(text, line))
			continue;
		if (function_of(listing, &section->costs[i])->kind == FUNCTION_JAVA)
			first = find_declaration(text, name, line);

		bool has_start = first && first <= line;
		u32 context = has_start ? listing->context : MIN(listing->context, BLIND_CONTEXT);
		u32 from = MAX(line - MIN(context, line - 1), has_start ? first : 1);
		u32 until = has_start ? last_line_to_show(text, first, line, context)
				      : MIN(line + context, text->starts.count);

		memset(shown + from, true, until - from + 1);
		shown[has_start ? first : line] = true;
	}
	return shown;
}

static void put_gap(const struct listing *listing, struct table *table)
{
	if (table->json)
		return;
	listing_put_cells(listing, table, (struct weight){}, (struct weight){});
	table_text(table, "...");
	table_text(table, "");
}

static void print_section(const struct listing *listing, struct table *table,
			  const struct section *section)
{
	const struct source_file *file = &section->file;
	const struct place_cost *cost = section->costs, *end = cost + section->count;
	AUTO_FREE bool *shown = file->text ? choose_lines(listing, section) : NULL;

	if (!listing->json) {
		putchar('\n');
		if (file->file)
			print_title("%s", file->text ? file->path
						     : profile_string(listing->view->profile,
								      file->file));
	}
	listing_note(listing, file);
	if (!cost->place.line)
		put_line(listing, table, file, 0, cost++);
	for (u32 line = 1, previous = 0; shown && line <= file->text->starts.count; line++) {
		if (!shown[line])
			continue;
		if (previous && previous + 1 < line)
			put_gap(listing, table);
		put_line(listing, table, file, line,
			 cost < end && cost->place.line == line ? cost++ : NULL);
		previous = line;
	}
	for (; cost < end; cost++)
		put_line(listing, table, file, cost->place.line, cost);
	table_flush(table);
}

static void put_inlined_row(const struct listing *listing, struct table *table,
			    const struct place_cost *cost)
{
	const struct profile *profile = listing->view->profile;
	const char *code = source_text_line(file_of(listing, cost).text, cost->place.inner_line);
	AUTO_FREE char *place =
		xasprintf("%s:%u", text_basename(profile_string(profile, cost->place.inner_file)),
			  cost->place.inner_line);

	listing_put_cells(listing, table, cost->self, cost->total);
	table_number(table, cost->place.line ? cost->place.line : NO_NUMBER);
	table_text(table, profile_string(profile, cost->place.name));
	table_text(table, cost->place.inner_line ? place : NULL);
	listing_put_code(table, code ? code + indentation(code) : NULL);
}

/* `noted` is how many of the finder's files have been spoken of. */
static void print_inlined(const struct listing *listing, u32 noted)
{
	const struct pool *costs = &listing->annotation->inlined;
	struct table table = TABLE_OF(inlined_text_columns, false);

	if (!costs->count)
		return;
	putchar('\n');
	print_title("The code that is inlined at those lines");
	for (u32 i = 0; i < MIN(costs->count, MAX_INLINED_ROWS); i++)
		put_inlined_row(listing, &table, place_cost_at(costs, i));
	for (; noted < listing->finder->files.count; noted++)
		listing_note(listing, pool_at(&listing->finder->files, noted));
	table_finish(&table);
	if (costs->count > MAX_INLINED_ROWS)
		print_line("(%u more; --json lists all)", costs->count - MAX_INLINED_ROWS);
}

static const char *why_no_lines(const struct listing *listing)
{
	const struct profile *profile = listing->view->profile;
	const struct profile_function *function = profile_function(profile, listing->function);

	if (!profile->start_ns)
		return "the input has none; annotate a recording";
	if (function->kind == FUNCTION_KERNEL)
		return "a recording has no addresses in the kernel";
	if (function->kind == FUNCTION_JAVASCRIPT)
		return "the frames of Node.js have none";
	if (function->kind == FUNCTION_JIT)
		return "a perf map has none";
	if (kind_is_script(function->kind))
		return function->file
			       ? "its runtime keeps none for code that it has compiled, except at calls"
			       : "its runtime names no source file for it";
	if (!function->module)
		return "the input does not say which binary it is in";
	return listing->finder->debug
		       ? "its debug information has none; build it with -g, or try --asm"
		       : listing->finder->no_debug.text;
}

int print_source(const struct listing *listing, struct table *table)
{
	const struct pool *lines = &listing->annotation->lines;
	bool has_line = false;

	for (u32 i = 0; i < lines->count; i++)
		has_line |= place_cost_at(lines, i)->place.line;
	if (!has_line)
		return log_error(-ENODATA, "no source lines for %s: %s", listing->label,
				 why_no_lines(listing));
	listing_print_title(listing);
	for (u32 start = 0, end = 0; start < lines->count; start = end) {
		const struct place_cost *first = place_cost_at(lines, start);

		while (end < lines->count &&
		       place_cost_at(lines, end)->place.file == first->place.file)
			end++;
		print_section(listing, table,
			      &(struct section){ first, end - start,
						 file_of(listing, place_cost_at(lines, end - 1)) });
	}
	if (!listing->json)
		print_inlined(listing, listing->finder->files.count);
	return 0;
}
