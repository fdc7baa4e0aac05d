#include "daemon/binary/binary.h"

#include <sys/auxv.h>

#include "daemon/arch/arch.h"
#include "daemon/binary/plt.h"
#include "daemon/runtimes/python/python.h"
#include "daemon/unwind/compile.h"
#include "lib/profile/profile.h"

#define MAX_THUNK_SIZE 16

bool binary_add_symbols(struct symbol_table *table, const struct elf_file *file,
			const struct debug_finder *finder)
{
	symbol_table_init(table, file->code.items[0].address);
	symbol_table_add_elf(table, file, SHT_DYNSYM);
	return symbol_table_add_elf(table, file, SHT_SYMTAB) ||
	       (finder && debug_file_add_symbols(table, file, finder)) ||
	       mini_debug_add_symbols(table, file);
}

/* A label at the end of a section must not reach into the next. */
static void mark_section_ends(struct symbol_table *table, const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (header->sh_flags & SHF_EXECINSTR)
			symbol_table_add(table, header->sh_addr + header->sh_size, 0, NULL,
					 SYMBOL_UNNAMED, false);
	}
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
	for (size_t i = 0, count = table->claims.count; i < count; i++) {
		struct symbol thunk = table->claims.items[i].symbol;
		u64 address = table->base + thunk.start;

		if (!thunk.name || thunk.size > MAX_THUNK_SIZE || address + thunk.size > file->size)
			continue;

		u64 body = target_of_thunk(file->image + address, thunk.size, address);
		AUTO_FREE char *name = xstrdup(symbol_name(table, &thunk));

		if (body)
			symbol_table_add(table, body, 0, name, SYMBOL_LOCAL, false);
	}
}

struct binary *binary_read(const struct elf_file *file, const struct debug_finder *finder)
{
	struct binary *binary = xcalloc(1, sizeof(*binary));
	struct symbol_table *symbols = &binary->symbols;
	CLEANUP(go_program_release) struct go_program go = {};

	table_builder_init(&binary->unwind);
	if (!file || !file->code.count) {
		binary->flags = MODULE_UNREADABLE | MODULE_STRIPPED | MODULE_NO_UNWIND;
		return binary;
	}
	elf_file_build_id(file, binary->build_id);
	elf_file_go_build_id(file, binary->go_build_id);
	for (size_t i = 0; i < file->code.count; i++)
		VECTOR_PUSH(&binary->code, file->code.items[i]);

	go_program_read(&go, file);
	if (!binary_add_symbols(symbols, file, finder) && !go_add_symbols(&go, symbols))
		binary->flags |= MODULE_STRIPPED;
	if (elf_file_is_vdso(file))
		name_vdso_bodies(symbols, file);
	mark_section_ends(symbols, file);
	symbol_table_sort(symbols);
	plt_add_symbols(symbols, file);

	python_identify(file, binary);
	if (!unwind_compile(file, &go, symbols, &binary->unwind))
		binary->flags |= MODULE_NO_UNWIND;
	symbol_table_finish(symbols);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	free(binary->code.items);
	symbol_table_release(&binary->symbols);
	table_builder_release(&binary->unwind);
	free(binary);
}

bool binary_address(const struct binary *binary, u64 offset, u64 *address)
{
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
