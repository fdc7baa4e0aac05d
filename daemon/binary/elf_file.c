#include "daemon/binary/elf_file.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "lib/base/cursor.h"

#define MAX_CODE_SEGMENTS 64
#define MAX_NOTES_SIZE (64 * KIB)
#define MAX_NOTE_RANGES 64
#define MAX_SECTION_NAMES_SIZE (16 * MIB)

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

bool elf_file_read(const struct elf_file *file, u64 offset, u64 size, struct buffer *bytes)
{
	bytes->size = 0;
	if (size > ELF_MAX_READ || offset > file->size || size > file->size - offset)
		return false;

	u8 *out = buffer_reserve(bytes, size + 1);

	if (file->image)
		memcpy(out, file->image + offset, size);
	for (u64 done = 0; !file->image && done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(file->fd, out + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return false;
		done += got;
	}
	out[size] = '\0';
	bytes->size = size;
	return true;
}

bool elf_file_read_section(const struct elf_file *file, const struct elf_section *section,
			   struct buffer *bytes)
{
	bytes->size = 0;
	return section && section->header.sh_type != SHT_NOBITS &&
	       elf_file_read(file, section->header.sh_offset, section->header.sh_size, bytes);
}

/* Given an extended count, libelf would allocate for as many sections as a sparse file claims. */
static bool has_plain_header(const struct elf_file *file)
{
	AUTO_BUFFER struct buffer bytes = {};

	if (!elf_file_read(file, 0, sizeof(Elf64_Ehdr), &bytes) ||
	    memcmp(bytes.data, ELFMAG, SELFMAG) != 0 || bytes.data[EI_DATA] != ELFDATA2LSB)
		return false;

	const Elf32_Ehdr *narrow = (const void *)bytes.data;
	const Elf64_Ehdr *wide = (const void *)bytes.data;

	if (bytes.data[EI_CLASS] == ELFCLASS32)
		return narrow->e_shnum || !narrow->e_shoff;
	return wide->e_shnum || !wide->e_shoff;
}

static void add_code(struct elf_file *file, const GElf_Phdr *segment)
{
	struct elf_range range = { segment->p_vaddr, segment->p_offset, segment->p_filesz };
	size_t count = file->code.count;

	range.size = range.offset < file->size ? MIN(range.size, file->size - range.offset) : 0;
	if (!range.size || range.size > UINT32_MAX || range.offset > UINT32_MAX - range.size ||
	    range.address > UINT64_MAX - range.size || count == MAX_CODE_SEGMENTS)
		return;
	if (count) {
		const struct elf_range *last = &file->code.items[count - 1];

		if (range.address < last->address + last->size ||
		    range.offset < last->offset + last->size)
			return;
	}
	VECTOR_PUSH(&file->code, range);
}

static void read_segments(struct elf_file *file)
{
	GElf_Phdr segment;

	if (file->header.e_phnum == PN_XNUM)
		return;
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		VECTOR_PUSH(&file->segments, segment);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_code(file, &segment);
	}
}

static void read_sections(struct elf_file *file)
{
	struct elf_section section = { .name = "" };

	for (size_t i = 0; i < file->header.e_shnum; i++) {
		if (!gelf_getshdr(elf_getscn(file->elf, i), &section.header))
			break;
		VECTOR_PUSH(&file->sections, section);
	}

	const struct elf_section *names = elf_file_section_at(file, file->header.e_shstrndx);

	if (!names || names->header.sh_size > MAX_SECTION_NAMES_SIZE ||
	    !elf_file_read_section(file, names, &file->section_names))
		return;
	for (size_t i = 0; i < file->sections.count; i++) {
		u32 at = file->sections.items[i].header.sh_name;

		if (at < file->section_names.size)
			file->sections.items[i].name = (const char *)file->section_names.data + at;
	}
}

static struct elf_file *open_file(int fd, const void *image, u64 size)
{
	CLEANUP(elf_file_freep) struct elf_file *file = xcalloc(1, sizeof(*file));

	*file = (struct elf_file){ .fd = fd, .image = image, .size = size };
	if (!has_plain_header(file))
		return NULL;
	file->elf = image ? elf_memory((char *)image, size) : elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return NULL;
	read_segments(file);
	read_sections(file);
	return TAKE_PTR(file);
}

struct elf_file *elf_file_from_fd(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 ? NULL : open_file(fd, NULL, status.st_size);
}

struct elf_file *elf_file_from_memory(const void *image, size_t size)
{
	return image ? open_file(-1, image, size) : NULL;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	free(file->segments.items);
	free(file->sections.items);
	free(file->code.items);
	buffer_release(&file->section_names);
	free(file);
}

bool elf_file_is_vdso(const struct elf_file *file)
{
	return file->image && (u64)file->image == getauxval(AT_SYSINFO_EHDR);
}

const struct elf_section *elf_file_section_at(const struct elf_file *file, size_t number)
{
	return number < file->sections.count ? &file->sections.items[number] : NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; i < file->sections.count; i++)
		if (strcmp(file->sections.items[i].name, name) == 0)
			return &file->sections.items[i];
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, u32 type)
{
	for (size_t i = 0; i < file->sections.count; i++)
		if (file->sections.items[i].header.sh_type == type)
			return &file->sections.items[i];
	return NULL;
}

static bool find_build_id(const struct elf_file *file, u64 offset, u64 size, u64 alignment,
			  char text[BUILD_ID_TEXT_SIZE])
{
	AUTO_BUFFER struct buffer bytes = {};

	if (size > MAX_NOTES_SIZE || !elf_file_read(file, offset, size, &bytes))
		return false;
	alignment = alignment == 8 ? 8 : 4;
	for (struct cursor in = cursor_on(bytes.data, size); cursor_left(&in);) {
		u64 name_size = cursor_fixed(&in, 4), id_size = cursor_fixed(&in, 4);
		u64 type = cursor_fixed(&in, 4);
		struct cursor name = cursor_slice(&in, roundup(12 + name_size, alignment) - 12);
		struct cursor id = cursor_slice(&in, id_size);

		if (!in.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    memcmp(name.at, "GNU", 4) == 0 && id_size && id_size * 2 < BUILD_ID_TEXT_SIZE) {
			for (size_t i = 0; i < id_size; i++)
				snprintf(text + 2 * i, 3, "%02x", id.at[i]);
			return true;
		}
		cursor_slice(&in, -id_size % alignment);
	}
	return false;
}

/* Sections come first: in a debug file the segments describe the binary, not the file. */
void elf_file_build_id(const struct elf_file *file, char text[BUILD_ID_TEXT_SIZE])
{
	int tried = 0;

	text[0] = '\0';
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *note = &file->sections.items[i].header;

		if (note->sh_type == SHT_NOTE && tried++ < MAX_NOTE_RANGES &&
		    find_build_id(file, note->sh_offset, note->sh_size, note->sh_addralign, text))
			return;
	}
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *note = &file->segments.items[i];

		if (note->p_type == PT_NOTE && tried++ < MAX_NOTE_RANGES &&
		    find_build_id(file, note->p_offset, note->p_filesz, note->p_align, text))
			return;
	}
}
