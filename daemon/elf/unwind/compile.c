#include "daemon/elf/unwind/compile.h"

#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/elf/plt.h"
#include "daemon/elf/unwind/cfi.h"
#include "daemon/elf/unwind/builtins.h"
#include "daemon/elf/unwind/infer.h"

/* In bytes of code, for each binary. */
#define PC_DEPENDENT_BUDGET (16 * MIB)
#define INFERENCE_BUDGET (8 * MIB)
#define SUBROUTINE_BUDGET MIB

#define MAX_CODE_SECTIONS 256
#define SHORTEST_CODE 4
#define SMALLEST_INTERPRETER (4 * KIB)
#define SMALLEST_V8_BUILTINS (512 * KIB)
#define EH_FRAME_BYTES_PER_ROW 4 /* compilers take five or more */

/* A section with code or, in a file without section headers, a segment. */
struct code_range {
	struct elf_range range;
	bool is_plt;
};

struct frame_source {
	struct eh_frame frames;
	size_t next_function;
};

struct compiler {
	const struct elf_file *file;
	struct symbol_table *symbols;
	struct table_builder *table;
	struct function_table *functions;
	struct frame_source loaded, debug; /* .debug_frame serves where .eh_frame is silent */
	VECTOR(struct code_range) ranges;
	size_t next_candidate, sorted_candidates;
	u64 pc_dependent_budget, inference_budget, subroutine_budget;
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

	for (; compiler->next_candidate < compiler->sorted_candidates; compiler->next_candidate++) {
		const struct symbol_candidate *candidate =
			&symbols->candidates.items[compiler->next_candidate];
		u64 address = symbols->base + candidate->symbol.start;

		if (address >= gap->range.address + gap->range.size)
			break;
		if (address >= gap->range.address && candidate->source < SYMBOL_LABEL &&
		    !strstr(symbol_name(symbols, &candidate->symbol) ?: "", ".cold"))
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

	for (size_t i = 0; i < compiler->sorted_candidates; i++) {
		const struct symbol *symbol = &symbols->candidates.items[i].symbol;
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

/* V8 generates its builtins when it is built, as one run of code with no unwind data. */
static bool is_v8_builtins(const struct elf_file *file, const struct code_gap *gap)
{
	GElf_Sym symbol;

	return gap->range.size >= SMALLEST_V8_BUILTINS &&
	       (elf_symbol_find(file, "v8dbg_SmiTag", &symbol) ||
		elf_symbol_find(file, "_ZN2v88internal7Version6major_E", &symbol));
}

/* Handles the code from `start` to `end` that has no unwind data. */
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
	bool is_v8 = is_v8_builtins(compiler->file, &gap);
	struct unwind_rule rule = { .kind = is_padding ? RULE_PADDING : RULE_NONE };

	if (is_v8)
		rule.kind = RULE_RUNTIME;
	table_builder_add(compiler->table, gap.range.offset, &rule);
	if (compiler->functions)
		compiler->functions->add_rules(compiler->functions, &gap.range, compiler->table);
	if (!is_padding && gap.range.size <= compiler->inference_budget &&
	    elf_file_read(compiler->file, gap.range.offset, gap.range.size, &compiler->code)) {
		compiler->inference_budget -= gap.range.size;
		gap.code = compiler->code.data;
		if (is_v8)
			infer_builtins(&gap, compiler->table, compiler->symbols);
		else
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

/* Whether a rule is that of a function which has only just been called. */
static bool is_entry_rule(const struct unwind_rule *rule)
{
	return rule->cfa_register == GPR_SP && rule->cfa_offset == FRAME_EMPTY;
}

static void add_function(struct compiler *compiler, struct eh_frame *frames,
			 const struct eh_function *function, u64 offset)
{
	bool has_one_rule = cfi_add_rows(frames, function, offset, compiler->table,
					 &compiler->pc_dependent_budget);
	struct unwind_rule rule = compiler->table->last_rule;
	struct code_gap gap = { .range = { function->address, offset, function->size } };

	/* glibc's entry for it starts a byte early, where a caller's address is looked up. */
	if (rule.kind == RULE_SIGNAL)
		symbol_table_add(compiler->symbols, function->address, function->size,
				 SIGNAL_TRAMPOLINE_NAME, SYMBOL_LABEL, false);
	/* LuaJIT describes its interpreter's frame, for code that has that one's helpers too. */
	if (!has_one_rule || rule.kind != RULE_OFFSET || is_entry_rule(&rule) ||
	    function->size < SMALLEST_INTERPRETER || function->size > compiler->subroutine_budget ||
	    !elf_file_read(compiler->file, offset, function->size, &compiler->code))
		return;
	compiler->subroutine_budget -= function->size;
	gap.code = compiler->code.data;
	infer_subroutines(&gap, &rule, compiler->table, compiler->symbols);
}

typedef void gap_handler(struct compiler *, const struct code_range *within, u64 start, u64 end);

/* Adds the functions of a source from `reached` to `end`, and hands on what lies between them. */
static void add_described(struct compiler *compiler, struct frame_source *source,
			  const struct code_range *within, u64 reached, u64 end, gap_handler *rest)
{
	const struct elf_range *range = &within->range;

	for (; source->next_function < source->frames.functions.count; source->next_function++) {
		struct eh_function function = source->frames.functions.items[source->next_function];

		if (function.address >= end)
			break;
		/* A function that the linker has dropped stays in .debug_frame, at address 0. */
		if (function.address < reached || !function.address)
			continue;
		function.size = MIN(function.size, end - function.address);
		rest(compiler, within, reached, function.address);
		add_function(compiler, &source->frames, &function,
			     range->offset + (function.address - range->address));
		reached = function.address + function.size;
	}
	rest(compiler, within, reached, end);
}

static void add_from_debug_frame(struct compiler *compiler, const struct code_range *within,
				 u64 start, u64 end)
{
	add_described(compiler, &compiler->debug, within, start, end, add_gap);
}

static void add_range(struct compiler *compiler, const struct code_range *within)
{
	const struct elf_range *range = &within->range;

	add_described(compiler, &compiler->loaded, within, range->address,
		      range->address + range->size, add_from_debug_frame);
	table_builder_add(compiler->table, range->offset + range->size, NULL);
}

/* Turns what is left of a source into the extents of its functions. */
static void finish_source(struct frame_source *source, struct symbol_table *symbols)
{
	struct eh_frame *frames = &source->frames;

	buffer_release(&frames->bytes); /* before the candidates add to the peak */
	for (size_t i = 0; i < frames->functions.count; i++)
		if (frames->functions.items[i].address)
			symbol_table_add(symbols, frames->functions.items[i].address,
					 frames->functions.items[i].size, NULL, SYMBOL_UNNAMED,
					 false);
	eh_frame_release(frames);
}

bool unwind_compile(const struct elf_file *file, const struct elf_file *debug,
		    struct function_table *functions, struct symbol_table *symbols,
		    struct table_builder *table)
{
	/* A runtime such as Go's switches stacks in mid-function, which only its own table says. */
	struct compiler compiler = {
		.file = file,
		.symbols = symbols,
		.table = table,
		.functions = functions,
		.sorted_candidates = symbols->candidates.count,
		.pc_dependent_budget = PC_DEPENDENT_BUDGET,
		.inference_budget = functions ? 0 : INFERENCE_BUDGET,
		.subroutine_budget = SUBROUTINE_BUDGET,
	};
	bool has_frames = eh_frame_read(&compiler.loaded.frames, file);

	has_frames |= debug_frame_read(&compiler.debug.frames, functions ? NULL : debug);
	table_builder_reserve(
		table, (compiler.loaded.frames.bytes.size + compiler.debug.frames.bytes.size) /
			       EH_FRAME_BYTES_PER_ROW);
	if (elf_file_is_for(file, ARCH_ELF_MACHINE)) {
		compiler.context_start = find_context_start(&compiler);
		list_code_ranges(&compiler);
		for (size_t i = 0; i < compiler.ranges.count; i++)
			add_range(&compiler, &compiler.ranges.items[i]);
	}
	finish_source(&compiler.loaded, symbols);
	finish_source(&compiler.debug, symbols);
	free(compiler.ranges.items);
	buffer_release(&compiler.code);
	return has_frames || (functions && functions->count);
}
