#include "daemon/runtimes/go/go.h"

#include <string.h>

#include "daemon/arch/arch.h"

#define MAX_FRAME_SIZE (1U << 30)

bool is_go_program(const struct elf_file *file)
{
	return elf_file_section(file, ".gopclntab") || elf_file_section(file, ".note.go.buildid") ||
	       elf_file_section(file, ".go.buildinfo");
}

static bool open_section(struct go_program *program, const struct elf_file *file, const char *name)
{
	const struct elf_section *text = elf_file_section(file, ".text");
	/* With C in the program, Go's code is not the first in its section. */
	u64 start = text && !elf_file_section(file, ".eh_frame") ? text->header.sh_addr : 0;

	return elf_file_read_section(file, elf_file_section(file, name), &program->bytes) &&
	       pclntab_open(&program->table, program->bytes.data, program->bytes.size, start);
}

/* The system's linker merges a position-independent program's table into a larger section. */
static bool search_section(struct go_program *program, const struct elf_file *file)
{
	const struct buffer *bytes = &program->bytes;
	struct go_function first;

	if (!elf_file_read_section(file, elf_file_section(file, ".data.rel.ro"), &program->bytes))
		return false;
	for (size_t at = 0; at < bytes->size; at += sizeof(u64))
		if (bytes->data[at] >= 0xf0 &&
		    pclntab_open(&program->table, bytes->data + at, bytes->size - at, 0) &&
		    pclntab_function(&program->table, 0, &first))
			return true;
	return false;
}

void go_program_read(struct go_program *program, const struct elf_file *file)
{
	*program = (struct go_program){ .budget = TABLE_MAX_ROWS };
	if (!is_go_program(file) || (!open_section(program, file, ".gopclntab") &&
				     !open_section(program, file, ".data.rel.ro.gopclntab") &&
				     !search_section(program, file)))
		program->table.count = 0;
}

void go_program_release(struct go_program *program)
{
	buffer_release(&program->bytes);
}

bool go_add_symbols(const struct go_program *program, struct symbol_table *symbols)
{
	struct go_function function;
	u64 count = 0;

	for (; count < program->table.count && pclntab_function(&program->table, count, &function);
	     count++)
		symbol_table_add(symbols, function.start, function.end - function.start,
				 function.name, SYMBOL_LOCAL, false);
	return count;
}

/* These leave a goroutine that may then run elsewhere, or begin a thread. */
static bool begins_stack(const struct go_function *function)
{
	static const char *const names[] = { "runtime.mcall", "runtime.morestack",
					     "runtime.clone" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(function->name, names[i]) == 0)
			return true;
	return function->flags & GO_OUTERMOST;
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
		.switches_stack = function->flags & GO_SWITCHES_STACK,
		.is_injected = strcmp(function->name, "runtime.asyncPreempt") == 0 ||
			       strcmp(function->name, "runtime.sigpanic") == 0,
	});
}

void go_add_rules(struct go_program *program, const struct elf_range *range,
		  struct table_builder *table)
{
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
			table_builder_add(table, stretch.end + to_offset, NULL);
			program->budget--;
		}
	}
}
