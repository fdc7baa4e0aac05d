#include "daemon/elf/binary.h"

#include <sys/auxv.h>

#include "daemon/elf/arch/arch.h"
#include "daemon/elf/debug_section.h"
#include "lib/elf/plt.h"
#include "daemon/elf/unwind/compile.h"
#include "lib/base/log.h"
#include "lib/profile/profile.h"

#define MAX_THUNK_SIZE 16
#define MAX_IMAGES 64

static bool add_symbols(struct symbol_table *table, const struct elf_file *file,
			const struct elf_file *debug)
{
	symbol_table_init(table, file->code.items[0].address);
	symbol_table_add_elf(table, file, SHT_DYNSYM);
	return symbol_table_add_elf(table, file, SHT_SYMTAB) ||
	       (debug && symbol_table_add_elf(table, debug, SHT_SYMTAB)) ||
	       mini_debug_add_symbols(table, file);
}

bool binary_add_symbols(struct symbol_table *table, const struct elf_file *file,
			const struct debug_finder *finder)
{
	CLEANUP(debug_file_release) struct debug_file debug;

	debug_file_find(&debug, file, finder);
	return add_symbols(table, file, debug.elf);
}

/* Where code leads that runs straight into a jump at its end; or 0. */
static u64 target_of_thunk(const u8 *code, size_t size, u64 address)
{
	struct instruction instruction;

	for (size_t at = 0;
	     at < size && arch_run_instruction(code + at, size - at, NULL, &instruction);
	     at += instruction.length) {
		if (instruction.flow == FLOW_JUMP && at + instruction.length == size)
			return address + at + instruction.target;
		if (instruction.flow != FLOW_NEXT)
			break;
	}
	return 0;
}

/* Some of the vDSO's exported functions are only a jump to their body, which has no symbol. */
static void name_vdso_bodies(struct symbol_table *table, const struct elf_file *file)
{
	for (size_t i = 0, count = table->candidates.count; i < count; i++) {
		struct symbol thunk = table->candidates.items[i].symbol;
		u64 address = table->base + thunk.start;

		if (!thunk.name || thunk.size > MAX_THUNK_SIZE || address + thunk.size > file->size)
			continue;

		u64 body = target_of_thunk(file->image + address, thunk.size, address);
		AUTO_FREE char *name = xstrdup(symbol_name(table, &thunk));

		if (body)
			symbol_table_add(table, body, 0, name, SYMBOL_LOCAL, false);
	}
}

/* Adds an image's rules to the binary's, and makes a table of its symbols; returns its flags. */
static u32 read_image(struct binary *binary, const struct elf_file *file,
		      const struct debug_finder *finder, const struct runtime_hooks *hooks,
		      struct symbol_table *symbols)
{
	CLEANUP(function_table_freep)
	struct function_table *functions = hooks->open_function_table(file);
	CLEANUP(debug_file_release) struct debug_file debug;
	u32 flags = 0;

	debug_file_find(&debug, file, finder);
	if (!add_symbols(symbols, file, debug.elf) &&
	    !(functions && functions->add_symbols(functions, symbols)))
		flags |= MODULE_STRIPPED;
	if (debug.fault && flags & MODULE_STRIPPED) {
		flags |= MODULE_UNREADABLE_DEBUG_FILE;
		log_warning("%s lacks names, since its debug file cannot be read: %s", finder->path,
			    debug.fault);
	}
	if (elf_file_is_vdso(file))
		name_vdso_bodies(symbols, file);
	symbol_table_end_sections(symbols, file);
	symbol_table_sort(symbols);
	plt_add_symbols(symbols, file);
	if (!file->start) {
		hooks->recognise(file, binary);
		variables_read(&binary->variables, file, debug.elf);
	}

	binary->unwind.image_start = file->start;
	if (!unwind_compile(file, debug_section(file, DEBUG_FRAME) ? file : debug.elf, functions,
			    symbols, &binary->unwind))
		flags |= MODULE_NO_UNWIND;
	symbol_table_finish(symbols);
	return flags;
}

static void add_code(struct binary *binary, const struct elf_file *file, u64 shift)
{
	for (size_t i = 0; i < file->code.count; i++) {
		const struct elf_range *range = &file->code.items[i];

		VECTOR_PUSH(&binary->code,
			    (struct elf_range){ range->address + shift, range->offset + file->start,
						range->size });
	}
}

/* The images of an archive are one module, so each gets addresses above those before it. */
static void add_later_image(struct binary *binary, const struct elf_file *file,
			    const struct debug_finder *finder, const struct runtime_hooks *hooks)
{
	const struct elf_range *last = &binary->code.items[binary->code.count - 1];
	struct symbol_table *all = &binary->symbols;
	CLEANUP(symbol_table_release) struct symbol_table own = {};
	u64 start = last->address + last->size - all->base, names = all->names.size;

	if (all->symbols.count) {
		const struct symbol *highest = &all->symbols.items[all->symbols.count - 1];

		start = MAX(start, (u64)highest->start + highest->size);
	}
	binary->flags |= read_image(binary, file, finder, hooks, &own);
	add_code(binary, file, all->base + start - own.base);
	if (names + own.names.size > UINT32_MAX)
		return;
	buffer_add(&all->names, own.names.data, own.names.size);
	for (size_t i = 0; i < own.symbols.count; i++) {
		struct symbol symbol = own.symbols.items[i];

		if (start + symbol.start + symbol.size <= UINT32_MAX)
			VECTOR_PUSH(&all->symbols,
				    (struct symbol){ start + symbol.start, symbol.size,
						     symbol.name ? names + symbol.name : 0 });
	}
}

struct binary *binary_unreadable(void)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));

	table_builder_init(&binary->unwind);
	binary->flags = MODULE_UNREADABLE | MODULE_STRIPPED | MODULE_NO_UNWIND;
	return binary;
}

struct binary *binary_read(const struct elf_file *file, const struct debug_finder *finder,
			   const struct runtime_hooks *hooks)
{
	if (!file || !file->code.count)
		return binary_unreadable();

	struct binary *binary = xcalloc(1, sizeof(*binary));

	table_builder_init(&binary->unwind);
	elf_file_build_id(file, binary->build_id);
	elf_file_go_build_id(file, binary->go_build_id);
	add_code(binary, file, 0);
	table_builder_describe_text(&binary->unwind, file);

	u32 flags = read_image(binary, file, finder, hooks, &binary->symbols);
	struct elf_file *next = elf_file_next_image(file);

	binary->flags |= flags;
	for (int i = 1; next && i < MAX_IMAGES; i++) {
		CLEANUP(elf_file_freep) struct elf_file *image = next;

		add_later_image(binary, image, finder, hooks);
		next = elf_file_next_image(image);
	}
	elf_file_free(next);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	free(binary->code.items);
	symbol_table_release(&binary->symbols);
	symbol_table_release(&binary->variables.table);
	table_builder_release(&binary->unwind);
	free(binary);
}

bool binary_address(const struct binary *binary, u64 offset, u64 *address)
{
	if (IS_MOVED_TEXT(offset) && binary->code.count) {
		*address = elf_text_page(&binary->code) + (offset - MOVED_TEXT);
		return true;
	}
	for (size_t i = 0; i < binary->code.count; i++) {
		const struct elf_range *range = &binary->code.items[i];

		if (offset - range->offset < range->size) {
			*address = range->address + (offset - range->offset);
			return true;
		}
	}
	return false;
}

struct elf_file *vdso_open(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	/* Its section headers come last. */
	return elf_file_from_memory(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
}
