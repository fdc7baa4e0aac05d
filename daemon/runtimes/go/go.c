#include "daemon/runtimes/go/go.h"

#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/elf/loaded.h"

#define MAX_FRAME_SIZE (1U << 30)
#define MAX_SWITCH_READ (4 * KIB)

/* Of the tables, the pointers to each, and the segments that are tried. */
#define MAX_CANDIDATES 4
#define MAX_SEGMENTS 16

static bool is_go_program(const struct elf_file *file)
{
	return elf_file_section(file, ".gopclntab") || elf_file_section(file, ".go.buildinfo") ||
	       elf_file_has_note(file, "Go", NOTE_GO_BUILD_ID);
}

/*
 * The runtime's moduledata begins with a pointer to its table, and has the range of its code. That
 * places the table's functions, and tells it from the table of a program that this one carries.
 */
static bool place_by_module(struct pclntab *table, const struct elf_file *file, u64 address)
{
	u64 first = pclntab_entry(table, 0), size = pclntab_entry(table, table->count) - first;
	AUTO_BUFFER struct buffer bytes = {};
	u64 module = 0, range[2];

	for (int i = 0; i < MAX_CANDIDATES; i++) {
		module = loaded_find_pointer(file, address, module);
		if (!module ||
		    !loaded_read(file, module + table->format->module_range * sizeof(u64),
				 sizeof(range), &bytes))
			return false;
		memcpy(range, bytes.data, sizeof(range));
		if (range[0] && range[1] - range[0] == size) {
			table->text += range[0] - first;
			return true;
		}
	}
	return false;
}

static bool open_table(struct go_program *program, const struct elf_file *file, u64 address,
		       u64 size)
{
	return loaded_read(file, address, size, &program->bytes) &&
	       pclntab_open(&program->table, program->bytes.data, program->bytes.size);
}

static bool open_section(struct go_program *program, const struct elf_file *file)
{
	const struct elf_section *section =
		elf_file_section(file, ".gopclntab")
			?: elf_file_section(file, ".data.rel.ro.gopclntab");
	struct pclntab *table = &program->table;

	return section &&
	       open_table(program, file, section->header.sh_addr, section->header.sh_size) &&
	       (table->text || table->format->entry_size == sizeof(u64) ||
		place_by_module(table, file, section->header.sh_addr));
}

/* The system's linker may merge the table into a larger section, and a file need have none. */
static bool search_segments(struct go_program *program, const struct elf_file *file)
{
	AUTO_BUFFER struct buffer bytes = {};
	int tried = 0;

	for (size_t i = MIN(file->segments.count, MAX_SEGMENTS); i--;) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (segment->p_type != PT_LOAD ||
		    !elf_file_read(file, segment->p_offset, segment->p_filesz, &bytes))
			continue;
		for (size_t at = -segment->p_vaddr % sizeof(u64); at < bytes.size;
		     at += sizeof(u64))
			if (bytes.data[at] >= 0xf0 &&
			    pclntab_open(&program->table, bytes.data + at, bytes.size - at) &&
			    tried++ < MAX_CANDIDATES &&
			    open_table(program, file, segment->p_vaddr + at, bytes.size - at) &&
			    place_by_module(&program->table, file, segment->p_vaddr + at))
				return true;
	}
	return false;
}

static bool add_symbols(const struct function_table *functions, struct symbol_table *symbols)
{
	const struct go_program *program = (const struct go_program *)functions;
	struct go_function function;
	u64 count = 0;

	for (; count < program->table.count && pclntab_function(&program->table, count, &function);
	     count++)
		symbol_table_add(symbols, function.start, function.end - function.start,
				 function.name, SYMBOL_LOCAL, false);
	return count;
}

static bool is_one_of(const struct go_function *function, const char *const *names)
{
	while (*names && strcmp(function->name, *names) != 0)
		names++;
	return *names;
}

static bool begins_stack(const struct go_function *function)
{
	/* The first two leave a goroutine that may then run elsewhere. */
	static const char *const names[] = {
		"runtime.mcall",
		"runtime.morestack",
		"runtime.clone",
		"runtime.goexit",
		"runtime.mstart",
		"runtime.rt0_go",
		NULL,
	};

	return function->flags & GO_OUTERMOST || is_one_of(function, names);
}

static bool switches_stack(const struct go_function *function)
{
	static const char *const names[] = {
		"runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback_gofunc",
		"runtime.cgocallback", "runtime.nanotime1",  "runtime.walltime1",
		"runtime.nanotime",    "runtime.walltime",   NULL,
	};

	return function->flags & GO_SWITCHES_STACK ||
	       (function->flags & GO_MAY_LACK_FLAGS && is_one_of(function, names));
}

/*
 * The chain of frame pointers alone would skip the caller of a function that has no frame, or has
 * not yet made it, so it serves only across a change of stack.
 */
static struct unwind_rule rule_for(const struct go_function *function, u32 frame_size)
{
	if (begins_stack(function))
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	return arch_go_rule((struct go_frame){
		.size = frame_size,
		.switches_stack = switches_stack(function),
		.is_injected = strcmp(function->name, "runtime.asyncPreempt") == 0 ||
			       strcmp(function->name, "runtime.sigpanic") == 0,
	});
}

/* Whether a stretch is all of a function that switches stacks with no frame to come back by. */
static bool is_bare_switch(struct go_function function, struct go_stretch stretch)
{
	return stretch.start == function.start && !stretch.frame_size &&
	       switches_stack(&function) && !begins_stack(&function) &&
	       !go_next_frame_size(&function, &stretch);
}

static bool is_framed_switch(const struct go_function *function, struct go_stretch stretch)
{
	return stretch.frame_size && switches_stack(function) && !begins_stack(function);
}

static void add_switch(struct go_program *program, u64 offset, struct go_stretch stretch,
		       struct table_builder *table)
{
	AUTO_BUFFER struct buffer code = {};
	u64 size = MIN(stretch.end - stretch.start, MIN(program->budget, MAX_SWITCH_READ));

	program->budget -= size;
	if (!elf_file_read(program->file, offset, size, &code))
		return;
	if (stretch.frame_size)
		arch_go_add_edges(code.data, code.size, offset, stretch.frame_size, table);
	else
		arch_go_add_switch(code.data, code.size, offset, table);
}

static void add_rules(struct function_table *functions, const struct elf_range *range,
		      struct table_builder *table)
{
	struct go_program *program = (struct go_program *)functions;
	u64 to_offset = range->offset - range->address;
	struct go_function function;

	for (; program->next < program->table.count &&
	       pclntab_function(&program->table, program->next, &function) &&
	       function.start < range->address + range->size;
	     program->next++) {
		struct go_stretch stretch = { .end = function.start };

		while (function.start >= range->address && program->budget &&
		       go_next_frame_size(&function, &stretch) &&
		       stretch.end <= range->address + range->size &&
		       stretch.frame_size < MAX_FRAME_SIZE) {
			struct unwind_rule rule = rule_for(&function, stretch.frame_size);

			table_builder_add(table, stretch.start + to_offset, &rule);
			program->budget--;
			if (is_bare_switch(function, stretch) ||
			    is_framed_switch(&function, stretch))
				add_switch(program, stretch.start + to_offset, stretch, table);
			table_builder_add(table, stretch.end + to_offset, NULL);
		}
	}
}

static u64 start_of(const struct function_table *functions, u64 number)
{
	const struct go_program *program = (const struct go_program *)functions;
	struct go_function function;

	return pclntab_function(&program->table, number, &function) ? function.start : 0;
}

static void dispose(struct function_table *functions)
{
	buffer_release(&((struct go_program *)functions)->bytes);
	free(functions);
}

struct go_program *go_program_new(const struct elf_file *file)
{
	struct go_program *program = xcalloc(1, sizeof(*program));

	program->functions =
		(struct function_table){ 0, add_symbols, add_rules, start_of, dispose };
	program->file = file;
	program->budget = TABLE_MAX_ROWS;
	return program;
}

struct function_table *go_open_function_table(const struct elf_file *file)
{
	if (!is_go_program(file))
		return NULL;

	struct go_program *program = go_program_new(file);

	if (!open_section(program, file) && !search_segments(program, file))
		program->table = (struct pclntab){};
	program->functions.count = program->table.count;
	return &program->functions;
}
