#include "lib/elf/loaded.h"

#include <string.h>

#include "lib/elf/arch/machine.h"
#include "lib/base/cursor.h"

#define MAX_DYNAMIC_SIZE (64 * KIB)
#define MAX_HASH_SIZE (64 * MIB)
#define MAX_DATA_SEGMENTS 8
#define MAX_RELOCATION_SECTIONS 8
#define RELOCATIONS_PER_READ 4096

const GElf_Phdr *loaded_segment(const struct elf_file *file, u32 type)
{
	for (size_t i = 0; i < file->segments.count; i++)
		if (file->segments.items[i].p_type == type)
			return &file->segments.items[i];
	return NULL;
}

struct elf_range loaded_range(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];
		u64 skipped = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && skipped < segment->p_filesz)
			return (struct elf_range){ address, segment->p_offset + skipped,
						   segment->p_filesz - skipped };
	}
	return (struct elf_range){};
}

static void apply_relocations(const struct elf_file *file, const GElf_Shdr *section, u64 address,
			      struct buffer *bytes)
{
	const u64 step = RELOCATIONS_PER_READ * sizeof(Elf64_Rela);
	AUTO_BUFFER struct buffer part = {};

	for (u64 done = 0; done < MIN(section->sh_size, ELF_MAX_READ); done += step) {
		if (!elf_file_read(file, section->sh_offset + done,
				   MIN(step, section->sh_size - done), &part))
			return;
		for (size_t i = 0; i < part.size / sizeof(Elf64_Rela); i++) {
			const Elf64_Rela *relocation = (const Elf64_Rela *)part.data + i;
			u64 at = relocation->r_offset - address;

			if (ELF64_R_TYPE(relocation->r_info) == ARCH_RELATIVE && at < bytes->size &&
			    bytes->size - at >= sizeof(u64))
				memcpy(bytes->data + at, &relocation->r_addend, sizeof(u64));
		}
	}
}

bool loaded_read(const struct elf_file *file, u64 address, u64 size, struct buffer *bytes)
{
	struct elf_range range = loaded_range(file, address);
	int sections_read = 0;

	if (size > range.size || !elf_file_read(file, range.offset, size, bytes))
		return false;
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC &&
		    sections_read++ < MAX_RELOCATION_SECTIONS)
			apply_relocations(file, header, address, bytes);
	}
	return true;
}

u64 loaded_find_pointer(const struct elf_file *file, u64 target, u64 after)
{
	AUTO_BUFFER struct buffer bytes = {};
	int segments_read = 0;

	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];
		u64 start = roundup(MAX(segment->p_vaddr, after + 1), sizeof(u64));
		u64 end = segment->p_vaddr + segment->p_filesz;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) || start >= end ||
		    segments_read++ >= MAX_DATA_SEGMENTS ||
		    !loaded_read(file, start, end - start, &bytes))
			continue;
		for (size_t word = 0; word < bytes.size / sizeof(u64); word++)
			if (((const u64 *)bytes.data)[word] == target)
				return start + word * sizeof(u64);
	}
	return 0;
}

static u64 find_got_slot_in(const struct elf_file *file, const GElf_Shdr *section,
			    const struct buffer *symbols, u64 address)
{
	const u64 step = RELOCATIONS_PER_READ * sizeof(Elf64_Rela);
	AUTO_BUFFER struct buffer part = {};

	for (u64 done = 0; done < MIN(section->sh_size, ELF_MAX_READ); done += step) {
		if (!elf_file_read(file, section->sh_offset + done,
				   MIN(step, section->sh_size - done), &part))
			return 0;
		for (size_t i = 0; i < part.size / sizeof(Elf64_Rela); i++) {
			const Elf64_Rela *relocation = (const Elf64_Rela *)part.data + i;
			size_t number = ELF64_R_SYM(relocation->r_info);

			if (ELF64_R_TYPE(relocation->r_info) == ARCH_GLOB_DAT &&
			    number < symbols->size / sizeof(Elf64_Sym) &&
			    ((const Elf64_Sym *)symbols->data)[number].st_value == address)
				return relocation->r_offset;
		}
	}
	return 0;
}

u64 loaded_find_got_slot(const struct elf_file *file, u64 address)
{
	AUTO_BUFFER struct buffer symbols = {};
	int sections_read = 0;
	u64 slot = 0;

	if (!elf_file_read_section(file, elf_file_section_of_type(file, SHT_DYNSYM), &symbols))
		return 0;
	for (size_t i = 0; !slot && i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (header->sh_type == SHT_RELA && header->sh_flags & SHF_ALLOC &&
		    sections_read++ < MAX_RELOCATION_SECTIONS)
			slot = find_got_slot_in(file, header, &symbols, address);
	}
	return slot;
}

struct dynamic {
	const struct elf_file *file;
	struct buffer entries;
};

static u64 value_of(const struct dynamic *dynamic, u64 wanted)
{
	size_t size = elf_file_address_size(dynamic->file);
	struct cursor in = cursor_on(dynamic->entries.data, dynamic->entries.size);

	for (u64 tag; (tag = cursor_fixed(&in, size)) != DT_NULL; cursor_slice(&in, size))
		if (tag == wanted)
			return cursor_fixed(&in, size);
	return 0;
}

static struct cursor read_hash(const struct dynamic *dynamic, u64 tag, u64 limit,
			       struct buffer *bytes)
{
	u64 address = value_of(dynamic, tag);
	struct elf_range range = loaded_range(dynamic->file, address);

	if (!address || !elf_file_read(dynamic->file, range.offset, MIN(range.size, limit), bytes))
		return cursor_on(NULL, 0);
	return cursor_on(bytes->data, bytes->size);
}

/* Only the hash tables tell. In GNU's, the last symbol ends the chain of the highest bucket. */
static u64 count_symbols(const struct dynamic *dynamic)
{
	AUTO_BUFFER struct buffer bytes = {};
	struct cursor in = read_hash(dynamic, DT_HASH, 2 * sizeof(u32), &bytes);

	if (cursor_left(&in))
		return cursor_fixed(&in, 8) >> 32;
	in = read_hash(dynamic, DT_GNU_HASH, MAX_HASH_SIZE, &bytes);

	u64 buckets = cursor_fixed(&in, 4), first = cursor_fixed(&in, 4), last = 0;
	u64 filter_words = cursor_fixed(&in, 4);

	cursor_slice(&in, 4 + filter_words * elf_file_address_size(dynamic->file));
	for (u64 i = 0; i < buckets && !in.failed; i++) {
		u64 start = cursor_fixed(&in, 4);

		last = MAX(last, start);
	}
	if (last < first)
		return first;
	cursor_slice(&in, (last - first) * 4);
	while (!(cursor_fixed(&in, 4) & 1) && !in.failed)
		last++;
	return in.failed ? 0 : last + 1;
}

static void add_section(struct elf_file *file, u32 type, u64 address, u64 size)
{
	struct elf_range range = loaded_range(file, address);
	GElf_Shdr header = {
		.sh_type = address && size <= range.size ? type : SHT_NOBITS,
		.sh_flags = SHF_ALLOC,
		.sh_addr = address,
		.sh_offset = range.offset,
		.sh_size = size,
		.sh_link = file->sections.count + 1, /* from the symbols to their names */
	};

	VECTOR_PUSH(&file->sections, (struct elf_section){ "", header });
}

const struct elf_section *loaded_add_sections(struct elf_file *file)
{
	const GElf_Phdr *segment = loaded_segment(file, PT_DYNAMIC);
	struct dynamic dynamic = { .file = file };
	bool has_plt = false;

	if (segment && elf_file_read(file, loaded_range(file, segment->p_vaddr).offset,
				     MIN(segment->p_filesz, MAX_DYNAMIC_SIZE), &dynamic.entries)) {
		u64 count = count_symbols(&dynamic);
		u64 size = elf_file_address_size(file) == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);

		add_section(file, SHT_DYNSYM, value_of(&dynamic, DT_SYMTAB), count * size);
		add_section(file, SHT_STRTAB, value_of(&dynamic, DT_STRTAB),
			    value_of(&dynamic, DT_STRSZ));
		add_section(file, SHT_GNU_versym, value_of(&dynamic, DT_VERSYM),
			    count * sizeof(Elf64_Versym));
		add_section(file, SHT_RELA, value_of(&dynamic, DT_RELA),
			    value_of(&dynamic, DT_RELASZ));
		has_plt = value_of(&dynamic, DT_PLTREL) == DT_RELA;
		if (has_plt)
			add_section(file, SHT_RELA, value_of(&dynamic, DT_JMPREL),
				    value_of(&dynamic, DT_PLTRELSZ));
	}
	buffer_release(&dynamic.entries);
	return has_plt ? elf_file_section_at(file, file->sections.count - 1) : NULL;
}

bool loaded_read_initial(const struct elf_file *file, u64 address, u64 size, struct buffer *bytes)
{
	struct elf_range range = loaded_range(file, address);

	return range.size && elf_file_read(file, range.offset, size, bytes);
}

u64 loaded_initial_word(const struct elf_file *file, u64 address)
{
	AUTO_BUFFER struct buffer bytes = {};
	u64 word = 0;

	if (loaded_read_initial(file, address, sizeof(word), &bytes))
		memcpy(&word, bytes.data, sizeof(word));
	return word;
}
