#include "cli/formats/firefox/tables.h"

#include <string.h>

#include "cli/print/json.h"
#include "cli/view/names.h"

#define RESOURCE_LIBRARY "1"

/* The profiler has a fixed set of colours, and takes the first grey category as its default. */
static const struct {
	const char *name, *color;
} categories[CATEGORIES] = {
	[FUNCTION_NATIVE] = { "Native", "yellow" },
	[FUNCTION_KERNEL] = { "Kernel", "orange" },
	[FUNCTION_INLINED] = { "Inlined", "yellow" },
	[FUNCTION_JIT] = { "JIT", "green" },
	[FUNCTION_PYTHON] = { "Python", "blue" },
	[FUNCTION_MARKER] = { "Other", "grey" },
	[FUNCTION_JAVA] = { "Java", "green" },
	[FUNCTION_JAVASCRIPT] = { "JavaScript", "green" },
	[FUNCTION_PHP] = { "PHP", "purple" },
	[FUNCTION_RUBY] = { "Ruby", "magenta" },
	[CATEGORY_BLOCKED] = { "Blocked", "lightblue" },
	[CATEGORY_RUNNABLE] = { "Runnable", "red" },
};

size_t firefox_begin_column(FILE *out, const char *name)
{
	fprintf(out, ",\n\"%s\": [", name);
	return 0;
}

void firefox_punctuate(FILE *out, size_t row, size_t count)
{
	if (row == count)
		putc(']', out);
	else if (row)
		putc(',', out);
}

u32 firefox_string(struct firefox_tables *tables, const char *text)
{
	return string_pool_intern(&tables->strings, text, strlen(text));
}

void firefox_put_categories(FILE *out)
{
	FOR_COLUMN (out, "categories", i, CATEGORIES)
		fprintf(out,
			"{\"name\": \"%s\", \"color\": \"%s\", \"subcategories\": [\"Other\"]}",
			categories[i].name ?: kind_name(i), categories[i].color ?: "green");
}

static void put_constant(FILE *out, const char *name, size_t count, const char *value)
{
	FOR_COLUMN (out, name, i, count)
		fputs(value, out);
}

static void put_index(FILE *out, u32 number)
{
	fputs(number ? number_plain(number - 1).text : "null", out);
}

static void put_line(FILE *out, u32 line)
{
	fputs(line ? number_plain(line).text : "null", out);
}

static void put_string_index(FILE *out, struct firefox_tables *tables, u32 string)
{
	fprintf(out, "%u", firefox_string(tables, profile_string(tables->view->profile, string)));
}

static id_list used_ids(const u32 *numbers, u32 count)
{
	id_list ids = {};

	for (u32 id = 0; id < count; id++)
		if (numbers[id])
			VECTOR_PUSH(&ids, id);
	return ids;
}

static void put_stacks(FILE *out, const struct firefox_tables *tables)
{
	const struct profile *profile = tables->view->profile;
	id_list ids = used_ids(tables->used.stacks, profile->stacks.count);

	fprintf(out, "\"stackTable\": {\"length\": %zu", ids.count);
	FOR_COLUMN (out, "frame", i, ids.count)
		put_index(out, tables->used.frames[profile_stack(profile, ids.items[i])->frame]);
	FOR_COLUMN (out, "prefix", i, ids.count)
		put_index(out, tables->used.stacks[profile_stack(profile, ids.items[i])->parent]);
	fputs("},\n", out);
	free(ids.items);
}

static u32 category_of(const struct profile *profile, u32 function)
{
	if (function_is_marker(profile, function, MARKER_BLOCKED))
		return CATEGORY_BLOCKED;
	if (function_is_marker(profile, function, MARKER_RUNNABLE))
		return CATEGORY_RUNNABLE;
	return profile_function(profile, function)->kind;
}

/* Frames have no addresses, with which the profiler would ask a server for names and code. */
static void put_frames(FILE *out, const struct firefox_tables *tables)
{
	const struct profile *profile = tables->view->profile;
	id_list ids = used_ids(tables->used.frames, profile->frames.count);

	fprintf(out, "\"frameTable\": {\"length\": %zu", ids.count);
	FOR_COLUMN (out, "func", i, ids.count)
		put_index(out,
			  tables->used.functions[profile_frame(profile, ids.items[i])->function]);
	FOR_COLUMN (out, "category", i, ids.count)
		fprintf(out, "%u",
			category_of(profile, profile_frame(profile, ids.items[i])->function));
	FOR_COLUMN (out, "line", i, ids.count)
		put_line(out, profile_frame(profile, ids.items[i])->line);
	put_constant(out, "subcategory", ids.count, "0");
	put_constant(out, "address", ids.count, "-1");
	put_constant(out, "inlineDepth", ids.count, "0");
	put_constant(out, "nativeSymbol", ids.count, "null");
	put_constant(out, "innerWindowID", ids.count, "null");
	put_constant(out, "column", ids.count, "null");
	fputs("},\n", out);
	free(ids.items);
}

static void put_sources(FILE *out, struct firefox_tables *tables, const struct pool *files)
{
	fprintf(out, "\"sources\": {\"length\": %u", files->count);
	FOR_COLUMN (out, "filename", i, files->count)
		put_string_index(out, tables, *(u32 *)pool_at(files, i));
	put_constant(out, "uuid", files->count, "null");
	fputs("},\n", out);
}

static void put_functions(FILE *out, struct firefox_tables *tables)
{
	const struct profile *profile = tables->view->profile;
	const struct profile_function *all = profile->functions.items;
	id_list ids = used_ids(tables->used.functions, profile->functions.count);
	AUTO_POOL struct pool files = POOL_OF(u32);

	fprintf(out, "\"funcTable\": {\"length\": %zu", ids.count);
	FOR_COLUMN (out, "name", i, ids.count)
		put_string_index(out, tables, all[ids.items[i]].name);
	/* The profiler's filter for JavaScript then leaves the frames of any script. */
	FOR_COLUMN (out, "isJS", i, ids.count)
		fputs(kind_is_script(all[ids.items[i]].kind) ? "true" : "false", out);
	FOR_COLUMN (out, "resource", i, ids.count)
		fprintf(out, "%d", (int)tables->used.modules[all[ids.items[i]].module] - 1);
	FOR_COLUMN (out, "source", i, ids.count) {
		u32 file = all[ids.items[i]].file;

		put_index(out, file ? 1 + pool_intern(&files, &file) : 0);
	}
	FOR_COLUMN (out, "lineNumber", i, ids.count)
		put_line(out, all[ids.items[i]].line);
	put_constant(out, "relevantForJS", ids.count, "false");
	put_constant(out, "columnNumber", ids.count, "null");
	fputs("},\n", out);
	put_sources(out, tables, &files);
	free(ids.items);
}

static void put_library(FILE *out, const struct profile *profile,
			const struct profile_module *module)
{
	const struct {
		const char *key;
		u32 string;
	} members[] = {
		{ "name", module->name },	{ "debugName", module->name },
		{ "path", module->path },	{ "debugPath", module->path },
		{ "codeId", module->build_id },
	};

	fputs("\n{\"arch\": \"\", \"breakpadId\": \"\"", out);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		fprintf(out, ", \"%s\": ", members[i].key);
		json_put_string(out, profile_string(profile, members[i].string));
	}
	putc('}', out);
}

static void put_resources(FILE *out, struct firefox_tables *tables, const id_list *modules)
{
	const struct profile *profile = tables->view->profile;

	fprintf(out, "\"resourceTable\": {\"length\": %zu", modules->count);
	FOR_COLUMN (out, "name", i, modules->count)
		put_string_index(out, tables, profile_module(profile, modules->items[i])->name);
	FOR_COLUMN (out, "lib", i, modules->count)
		fprintf(out, "%zu", i);
	put_constant(out, "type", modules->count, RESOURCE_LIBRARY);
	put_constant(out, "host", modules->count, "null");
	fputs("},\n", out);
}

void firefox_put_tables(FILE *out, struct firefox_tables *tables)
{
	const struct profile *profile = tables->view->profile;
	id_list modules = used_ids(tables->used.modules, profile->modules.count);

	FOR_COLUMN (out, "libs", i, modules.count)
		put_library(out, profile, profile_module(profile, modules.items[i]));
	fputs(",\n\"shared\": {", out);
	put_stacks(out, tables);
	put_frames(out, tables);
	put_functions(out, tables);
	put_resources(out, tables, &modules);
	fputs("\"nativeSymbols\": {\"length\": 0, \"libIndex\": [], \"address\": [], \"name\": [], \"functionSize\": []}",
	      out);
	FOR_COLUMN (out, "stringArray", i, tables->strings.strings.count)
		json_put_string(out, tables->strings.strings.items[i]);
	putc('}', out);
	free(modules.items);
}
