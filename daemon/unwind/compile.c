#include "daemon/unwind/compile.h"

#include <string.h>

#include "daemon/arch/arch.h"
#include "daemon/binary/plt.h"
#include "daemon/unwind/cfi.h"
#include "daemon/unwind/infer.h"

/* In bytes of code, for each binary. */
#define PC_DEPENDENT_BUDGET (16 * MIB)
#define INFERENCE_BUDGET (8 * MIB)

#define MAX_CODE_SECTIONS 256
#define FUNCTION_ALIGNMENT 16
#define SHORTEST_CODE 4
#define EH_FRAME_BYTES_PER_ROW 4 /* compilers take five or more */

/* A section with code or, in a file without section headers, a segment. */
struct code_range {
	struct elf_range range;
	bool is_plt;
};

struct compiler {
	const struct elf_file *file;
	struct symbol_table *symbols;
	struct table_builder *table;
	struct go_program *go;
	struct eh_frame frames;
	VECTOR(struct code_range) ranges;
	size_t next_function;
	size_t next_claim, sorted_claims;
	u64 pc_dependent_budget, inference_budget;
	u64 context_start;
	struct buffer code;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return COMPARE(a->range.address, b->range.address);
}

static void add_sections(struct compiler *compiler, const struct elf_range *segment)
{
	const struct elf_file *file = compiler->file;

	for (size_t i = 0; i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		u64 skipped = section->header.sh_addr - segment->address;

		if (!(section->header.sh_flags & SHF_EXECINSTR) || skipped >= segment->size)
			continue;

		struct elf_range range = { section->header.sh_addr, segment->offset + skipped,
					   MIN(section->header.sh_size, segment->size - skipped) };

		if (compiler->ranges.count <= MAX_CODE_SECTIONS)
			VECTOR_PUSH(&compiler->ranges,
				    (struct code_range){ range, plt_is_section(section) });
	}
}

static void list_code_ranges(struct compiler *compiler)
{
	const elf_ranges *segments = &compiler->file->code;

	for (size_t i = 0; i < segments->count; i++)
		add_sections(compiler, &segments->items[i]);
	if (!compiler->ranges.count || compiler->ranges.count > MAX_CODE_SECTIONS) {
		compiler->ranges.count = 0;
		for (size_t i = 0; i < segments->count; i++)
			VECTOR_PUSH(&compiler->ranges,
				    (struct code_range){ segments->items[i], false });
	}
	VECTOR_SORT(&compiler->ranges, compare_ranges);
}

/* The functions that symbols place in the gap. A compiler's cold part starts in mid-frame. */
static void list_entries(struct compiler *compiler, struct code_gap *gap)
{
	const struct symbol_table *symbols = compiler->symbols;

	for (; compiler->next_claim < compiler->sorted_claims; compiler->next_claim++) {
		const struct symbol_claim *claim = &symbols->claims.items[compiler->next_claim];
		u64 address = symbols->base + claim->symbol.start;

		if (address >= gap->range.address + gap->range.size)
			break;
		if (address >= gap->range.address && claim->source < SYMBOL_LABEL &&
		    !strstr(symbol_name(symbols, &claim->symbol) ?: "", ".cold"))
			VECTOR_PUSH(&gap->entries, address - gap->range.address);
	}
}

/*
 * makecontext() plants the address of a function as a return address, so the byte before that
 * function is looked up as the caller of a coroutine.
 */
static u64 find_context_start(struct compiler *compiler)
{
	const struct symbol_table *symbols = compiler->symbols;
	const struct elf_range *text = &compiler->file->code.items[0];
	const struct buffer *code = &compiler->code;

	for (size_t i = 0; i < compiler->sorted_claims; i++) {
		const struct symbol *symbol = &symbols->claims.items[i].symbol;
		const char *name = symbol_name(symbols, symbol) ?: "";

		if (strcmp(name, ARCH_CONTEXT_CLUE) != 0 &&
		    strcmp(name, "__" ARCH_CONTEXT_CLUE) != 0)
			continue;
		if (!elf_file_read(compiler->file, text->offset + symbol->start,
				   (u64)symbol->size + ARCH_CONTEXT_BEYOND, &compiler->code))
			return 0;
		return arch_context_start(code->data, code->size, symbols->base + symbol->start);
	}
	return 0;
}

/* Handles the code from `start` to `end` that .eh_frame does not cover. */
static void add_gap(struct compiler *compiler, const struct code_range *within, u64 start, u64 end)
{
	struct code_gap gap = {
		.range = { start, within->range.offset + (start - within->range.address),
			   end - start },
		.is_plt = within->is_plt,
		.is_vdso = elf_file_is_vdso(compiler->file),
		.program_entry = compiler->file->header.e_entry,
	};

	if (start >= end)
		return;
	list_entries(compiler, &gap);

	bool is_padding = !gap.entries.count && !gap.is_plt &&
			  (gap.range.size < SHORTEST_CODE ||
			   (gap.range.size < FUNCTION_ALIGNMENT && end % FUNCTION_ALIGNMENT == 0));

	table_builder_add(compiler->table, gap.range.offset, NULL);
	go_add_rules(compiler->go, &gap.range, compiler->table);
	if (!is_padding && gap.range.size <= compiler->inference_budget &&
	    elf_file_read(compiler->file, gap.range.offset, gap.range.size, &compiler->code)) {
		compiler->inference_budget -= gap.range.size;
		gap.code = compiler->code.data;
		infer_rules(&gap, compiler->table, compiler->symbols);
	}
	free(gap.entries.items);
	if (end != compiler->context_start)
		return;
	table_builder_add(compiler->table, gap.range.offset + gap.range.size - 1,
			  &(struct unwind_rule){ .kind = RULE_OUTERMOST });
	symbol_table_add(compiler->symbols, end - 1, 1, ARCH_CONTEXT_START_NAME, SYMBOL_LABEL,
			 false);
}

static void add_range(struct compiler *compiler, const struct code_range *within)
{
	const struct elf_range *range = &within->range;
	struct eh_frame *frames = &compiler->frames;
	u64 reached = range->address, end = range->address + range->size;

	for (; compiler->next_function < frames->functions.count; compiler->next_function++) {
		struct eh_function function = frames->functions.items[compiler->next_function];

		if (function.address >= end)
			break;
		if (function.address < reached)
			continue;
		function.size = MIN(function.size, end - function.address);
		add_gap(compiler, within, reached, function.address);
		cfi_add_rows(frames, &function, range->offset + (function.address - range->address),
			     compiler->table, &compiler->pc_dependent_budget);
		/* glibc's entry for it starts a byte early, where a caller's address is looked up.
		 */
		if (compiler->table->last_rule.kind == RULE_SIGNAL)
			symbol_table_add(compiler->symbols, function.address, function.size,
					 SIGNAL_TRAMPOLINE_NAME, SYMBOL_LABEL, false);
		reached = function.address + function.size;
	}
	add_gap(compiler, within, reached, end);
	table_builder_add(compiler->table, range->offset + range->size, NULL);
}

bool unwind_compile(const struct elf_file *file, struct go_program *go,
		    struct symbol_table *symbols, struct table_builder *table)
{
	struct compiler compiler = {
		.file = file,
		.symbols = symbols,
		.table = table,
		.go = go,
		.sorted_claims = symbols->claims.count,
		.pc_dependent_budget = PC_DEPENDENT_BUDGET,
		/* Go switches stacks in mid-function, and describes its own frames. */
		.inference_budget = is_go_program(file) ? 0 : INFERENCE_BUDGET,
	};
	bool has_frames = eh_frame_read(&compiler.frames, file);

	table_builder_reserve(table, compiler.frames.bytes.size / EH_FRAME_BYTES_PER_ROW);
	if (elf_file_is_for(file, ARCH_ELF_MACHINE)) {
		compiler.context_start = find_context_start(&compiler);
		list_code_ranges(&compiler);
		for (size_t i = 0; i < compiler.ranges.count; i++)
			add_range(&compiler, &compiler.ranges.items[i]);
	}
	buffer_release(&compiler.frames.bytes); /* before the claims add to the peak */
	for (size_t i = 0; i < compiler.frames.functions.count; i++)
		symbol_table_add(symbols, compiler.frames.functions.items[i].address,
				 compiler.frames.functions.items[i].size, NULL, SYMBOL_UNNAMED,
				 false);

	eh_frame_release(&compiler.frames);
	free(compiler.ranges.items);
	buffer_release(&compiler.code);
	return has_frames || go->table.count;
}
