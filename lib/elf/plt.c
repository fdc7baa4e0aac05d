#include "lib/elf/plt.h"

#include <string.h>

#include "lib/elf/arch/machine.h"
#include "lib/elf/loaded.h"
#include "lib/base/pool.h"

#define MAX_PLT_SIZE (16 * MIB)
#define MAX_BYTES_PER_SLOT 32
#define PLT_ALIGNMENT 16
#define MAX_RELOCATION_SECTIONS 8
#define RELOCATIONS_PER_READ 4096

static const char *const section_names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

bool plt_is_section(const struct elf_section *section)
{
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		if (strcmp(section->name, section_names[i]) == 0)
			return true;
	return false;
}

static void find_stubs(const struct elf_file *file, const struct elf_section *section,
		       struct pool *stubs)
{
	AUTO_BUFFER struct buffer code = {};

	if (!section || section->header.sh_size > MAX_PLT_SIZE ||
	    !elf_file_read_section(file, section, &code))
		return;

	for (size_t offset = 0; offset < code.size;) {
		struct plt_stub stub = arch_plt_stub(code.data + offset, code.size - offset,
						     section->header.sh_addr + offset);

		if (stub.slot)
			*(struct plt_stub *)pool_get(stubs, &stub.slot) = stub;
		offset += stub.size;
	}
}

/* It reaches from where the unbound slots point to the last stub that jumps through one. */
static struct elf_range find_plt(const struct elf_file *file, const struct elf_section *relocations)
{
	u64 slots = relocations->header.sh_size / sizeof(Elf64_Rela), first_slot, unbound, size = 0;
	AUTO_BUFFER struct buffer bytes = {};

	if (!slots || !loaded_read(file, relocations->header.sh_addr, sizeof(u64), &bytes))
		return (struct elf_range){};
	memcpy(&first_slot, bytes.data, sizeof(first_slot));
	if (!loaded_read(file, first_slot, sizeof(u64), &bytes))
		return (struct elf_range){};
	memcpy(&unbound, bytes.data, sizeof(unbound));

	struct elf_range plt =
		loaded_range(file, unbound - unbound % PLT_ALIGNMENT - ARCH_PLT_BEFORE_BINDING);

	elf_file_read(file, plt.offset,
		      MIN(MIN(plt.size, MAX_PLT_SIZE), (slots + 2) * MAX_BYTES_PER_SLOT), &bytes);
	for (size_t at = 0; at < bytes.size && slots;) {
		struct plt_stub stub =
			arch_plt_stub(bytes.data + at, bytes.size - at, plt.address + at);

		at += stub.size;
		if (stub.slot - first_slot < slots * sizeof(u64))
			size = MIN(at, bytes.size);
		if (stub.slot - first_slot == (slots - 1) * sizeof(u64))
			break;
	}
	plt.size = size;
	return plt;
}

static void add_code_section(struct elf_file *file, const char *name, u64 start, u64 end)
{
	GElf_Shdr header = {
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_addr = start,
		.sh_offset = loaded_range(file, start).offset,
		.sh_size = end - start,
	};

	if (start < end)
		VECTOR_PUSH(&file->sections, (struct elf_section){ name, header });
}

void plt_add_sections(struct elf_file *file, const struct elf_section *slot_relocations)
{
	if (!slot_relocations || !elf_file_is_for(file, ARCH_ELF_MACHINE))
		return;

	struct elf_range plt = find_plt(file, slot_relocations);

	for (size_t i = 0; plt.size && i < file->code.count; i++) {
		u64 start = file->code.items[i].address, end = start + file->code.items[i].size;

		if (plt.address >= start && plt.address + plt.size <= end) {
			add_code_section(file, "", start, plt.address);
			start = plt.address + plt.size;
			add_code_section(file, section_names[0], plt.address, start);
		}
		add_code_section(file, "", start, end);
	}
}

struct dynamic_symbols {
	struct buffer symbols, names;
};

static const char *callee_name(const struct symbol_table *table, size_t sorted_candidates,
			       const struct dynamic_symbols *dynamic, const Elf64_Rela *relocation)
{
	size_t number = ELF64_R_SYM(relocation->r_info);

	/* An indirect function of this file: its symbol stands on the code that chooses it. */
	if (ELF64_R_TYPE(relocation->r_info) == ARCH_IRELATIVE) {
		struct symbol_table sorted = *table;

		sorted.candidates.count = sorted_candidates;

		size_t at = symbol_table_first_candidate(&sorted, relocation->r_addend);

		if (at == sorted_candidates ||
		    table->base + table->candidates.items[at].symbol.start !=
			    (u64)relocation->r_addend)
			return NULL;
		return symbol_name(table, &table->candidates.items[at].symbol);
	}
	if (!number || number >= dynamic->symbols.size / sizeof(Elf64_Sym))
		return NULL;

	u32 name = ((const Elf64_Sym *)dynamic->symbols.data)[number].st_name;

	return name && name < dynamic->names.size ? (char *)dynamic->names.data + name : NULL;
}

static void name_stubs(struct symbol_table *table, size_t sorted_candidates,
		       const struct elf_file *file, const GElf_Shdr *relocations,
		       struct pool *stubs, const struct dynamic_symbols *dynamic)
{
	const u64 step = RELOCATIONS_PER_READ * sizeof(Elf64_Rela);
	AUTO_BUFFER struct buffer bytes = {};

	for (u64 done = 0; done < MIN(relocations->sh_size, ELF_MAX_READ); done += step) {
		if (!elf_file_read(file, relocations->sh_offset + done,
				   MIN(step, relocations->sh_size - done), &bytes))
			return;
		for (size_t i = 0; i < bytes.size / sizeof(Elf64_Rela); i++) {
			const Elf64_Rela *relocation = (const Elf64_Rela *)bytes.data + i;

			if (ELF64_R_TYPE(relocation->r_info) == ARCH_RELATIVE)
				continue;

			u32 id = pool_find(stubs, &relocation->r_offset);
			struct plt_stub *stub = id == POOL_NONE ? NULL : pool_at(stubs, id);
			const char *callee =
				callee_name(table, sorted_candidates, dynamic, relocation);

			if (!stub || !stub->size || !callee)
				continue;

			AUTO_FREE char *name = xasprintf("%.4096s" PLT_SUFFIX, callee);

			symbol_table_add(table, stub->address, stub->size, name, SYMBOL_LOCAL,
					 false);
			stub->size = 0;
		}
	}
}

void plt_add_symbols(struct symbol_table *table, const struct elf_file *file)
{
	const struct elf_section *symbols = elf_file_section_of_type(file, SHT_DYNSYM);
	AUTO_POOL struct pool stubs = POOL_KEYED(struct plt_stub, address);
	struct dynamic_symbols dynamic = {};
	size_t sorted_candidates = table->candidates.count;
	int sections_read = 0;

	if (!elf_file_is_for(file, ARCH_ELF_MACHINE))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(section_names); i++)
		find_stubs(file, elf_file_section(file, section_names[i]), &stubs);
	if (!stubs.count)
		return;

	if (elf_file_read_section(file, symbols, &dynamic.symbols))
		elf_file_read_section(file, elf_file_section_at(file, symbols->header.sh_link),
				      &dynamic.names);
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC &&
		    sections_read++ < MAX_RELOCATION_SECTIONS)
			name_stubs(table, sorted_candidates, file, header, &stubs, &dynamic);
	}
	buffer_release(&dynamic.symbols);
	buffer_release(&dynamic.names);
	symbol_table_sort(table);
}
