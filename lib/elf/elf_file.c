#include "lib/elf/elf_file.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "lib/elf/loaded.h"
#include "lib/elf/plt.h"
#include "lib/base/budget.h"
#include "lib/base/cursor.h"

#define MAX_CODE_SEGMENTS 64
#define MAX_NOTES_SIZE (64 * KIB)
#define MAX_NOTE_RANGES 64
#define MAX_SECTION_NAMES_SIZE (16 * MIB)

/* How far the next image is sought: in an archive, and in what is appended to a program. */
#define ARCHIVE_REACH (256 * MIB)
#define PAYLOAD_REACH (16 * MIB)
#define IMAGE_ALIGNMENT 4096
#define MAX_IMAGES_TRIED 16

bool elf_file_read(const struct elf_file *file, u64 offset, u64 size, struct buffer *bytes)
{
	bytes->size = 0;
	if (size > ELF_MAX_READ || offset > file->size || size > file->size - offset ||
	    !budget_allows(size))
		return false;

	u8 *out = buffer_reserve(bytes, size + 1);

	offset += file->start;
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

/* libelf reads only an image that starts its file, and none whose section headers are damaged. */
static bool read_header(struct elf_file *file)
{
	AUTO_BUFFER struct buffer bytes = {};
	GElf_Ehdr *header = &file->header;

	if (!elf_file_read(file, 0, sizeof(*header), &bytes) ||
	    memcmp(bytes.data, ELFMAG, SELFMAG) != 0 || bytes.data[EI_DATA] != ELFDATA2LSB)
		return false;
	memcpy(header, bytes.data, sizeof(*header));
	if (header->e_ident[EI_CLASS] != ELFCLASS32)
		return header->e_ident[EI_CLASS] == ELFCLASS64;

	const Elf32_Ehdr *narrow = (const void *)bytes.data;

	header->e_entry = narrow->e_entry;
	header->e_phoff = narrow->e_phoff;
	header->e_shoff = narrow->e_shoff;
	header->e_phnum = narrow->e_phnum;
	header->e_shnum = narrow->e_shnum;
	header->e_shstrndx = narrow->e_shstrndx;
	return true;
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

static GElf_Phdr next_segment(struct cursor *in, size_t word)
{
	GElf_Phdr segment = { .p_type = cursor_fixed(in, 4) };

	if (word == 8)
		segment.p_flags = cursor_fixed(in, 4);
	segment.p_offset = cursor_fixed(in, word);
	segment.p_vaddr = cursor_fixed(in, word);
	segment.p_paddr = cursor_fixed(in, word);
	segment.p_filesz = cursor_fixed(in, word);
	segment.p_memsz = cursor_fixed(in, word);
	if (word == 4)
		segment.p_flags = cursor_fixed(in, 4);
	segment.p_align = cursor_fixed(in, word);
	return segment;
}

static void read_segments(struct elf_file *file)
{
	size_t word = elf_file_address_size(file);
	u64 size = file->header.e_phnum * (word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
	AUTO_BUFFER struct buffer bytes = {};

	if (file->header.e_phnum == PN_XNUM ||
	    !elf_file_read(file, file->header.e_phoff, size, &bytes))
		return;
	for (struct cursor in = cursor_on(bytes.data, size); cursor_left(&in);) {
		GElf_Phdr segment = next_segment(&in, word);

		VECTOR_PUSH(&file->segments, segment);
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			add_code(file, &segment);
	}
}

static GElf_Shdr next_section(struct cursor *in, size_t word)
{
	GElf_Shdr section = { .sh_name = cursor_fixed(in, 4) };

	section.sh_type = cursor_fixed(in, 4);
	section.sh_flags = cursor_fixed(in, word);
	section.sh_addr = cursor_fixed(in, word);
	section.sh_offset = cursor_fixed(in, word);
	section.sh_size = cursor_fixed(in, word);
	section.sh_link = cursor_fixed(in, 4);
	section.sh_info = cursor_fixed(in, 4);
	section.sh_addralign = cursor_fixed(in, word);
	section.sh_entsize = cursor_fixed(in, word);
	return section;
}

/* The loader never looks at them, so a program runs with any bytes in their place. */
static bool sections_fit_segments(const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *header = &file->sections.items[i].header;

		if (!i && header->sh_type != SHT_NULL)
			return false;
		if (header->sh_flags & SHF_EXECINSTR && header->sh_size &&
		    (header->sh_type == SHT_NOBITS ||
		     loaded_range(file, header->sh_addr).offset == header->sh_offset))
			return true;
	}
	return !file->code.count;
}

static void read_sections(struct elf_file *file)
{
	size_t word = elf_file_address_size(file);
	u64 size = file->header.e_shnum * (word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
	AUTO_BUFFER struct buffer bytes = {};

	if (!elf_file_read(file, file->header.e_shoff, size, &bytes))
		return;
	for (struct cursor in = cursor_on(bytes.data, size); cursor_left(&in);)
		VECTOR_PUSH(&file->sections, (struct elf_section){ "", next_section(&in, word) });
	if (!sections_fit_segments(file))
		file->sections.count = 0;
	file->has_section_headers = file->sections.count;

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

static struct elf_file *open_file(int fd, const void *image, u64 start, u64 size)
{
	CLEANUP(elf_file_freep) struct elf_file *file = xcalloc(1, sizeof(*file));

	*file = (struct elf_file){ .fd = fd, .image = image, .start = start, .size = size };
	if (!read_header(file))
		return NULL;
	read_segments(file);
	read_sections(file);
	if (!file->has_section_headers)
		plt_add_sections(file, loaded_add_sections(file));
	return TAKE_PTR(file);
}

struct elf_file *elf_file_from_fd(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 ? NULL : open_file(fd, NULL, 0, status.st_size);
}

struct elf_file *elf_file_from_memory(const void *image, size_t size)
{
	return image ? open_file(-1, image, 0, size) : NULL;
}

static struct elf_file *seek_image(int fd, u64 from, u64 reach, u64 file_size)
{
	int tried = 0;

	for (u64 at = roundup(from, IMAGE_ALIGNMENT);
	     at < MIN(file_size, from + reach) && tried < MAX_IMAGES_TRIED; at += IMAGE_ALIGNMENT) {
		char magic[SELFMAG];

		if (pread(fd, magic, sizeof(magic), (off_t)at) != sizeof(magic))
			break;
		if (memcmp(magic, ELFMAG, SELFMAG) != 0)
			continue;

		CLEANUP(elf_file_freep)
		struct elf_file *file = open_file(fd, NULL, at, file_size - at);

		if (file && file->code.count)
			return TAKE_PTR(file);
		tried++;
	}
	return NULL;
}

struct elf_file *elf_file_first_image(int fd)
{
	struct stat status;

	return fstat(fd, &status) < 0 ? NULL : seek_image(fd, 0, ARCHIVE_REACH, status.st_size);
}

struct elf_file *elf_file_next_image(const struct elf_file *file)
{
	u64 end = file->has_section_headers ? file->header.e_shoff : 1;

	for (size_t i = 0; i < file->segments.count; i++)
		end = MAX(end, file->segments.items[i].p_offset + file->segments.items[i].p_filesz);
	if (file->image || end >= file->size)
		return NULL;
	return seek_image(file->fd, file->start + end, file->start ? ARCHIVE_REACH : PAYLOAD_REACH,
			  file->start + file->size);
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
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

struct note {
	const char *owner;
	u32 type;
	struct buffer bytes;
	struct cursor value;
};

static bool find_note_in(const struct elf_file *file, u64 offset, u64 size, u64 alignment,
			 struct note *note)
{
	if (size > MAX_NOTES_SIZE || !elf_file_read(file, offset, size, &note->bytes))
		return false;
	alignment = alignment == 8 ? 8 : 4;
	for (struct cursor in = cursor_on(note->bytes.data, size); cursor_left(&in);) {
		u64 name_size = cursor_fixed(&in, 4), value_size = cursor_fixed(&in, 4);
		u64 type = cursor_fixed(&in, 4);
		struct cursor name = cursor_slice(&in, roundup(12 + name_size, alignment) - 12);

		note->value = cursor_slice(&in, value_size);
		if (!in.failed && type == note->type && name_size > strlen(note->owner) &&
		    strcmp((const char *)name.at, note->owner) == 0)
			return true;
		cursor_slice(&in, -value_size % alignment);
	}
	return false;
}

/* Sections come first: in a debug file the segments describe the binary, not the file. */
static bool find_note(const struct elf_file *file, struct note *note)
{
	int tried = 0;

	for (size_t i = 0; i < file->sections.count; i++) {
		const GElf_Shdr *in = &file->sections.items[i].header;

		if (in->sh_type == SHT_NOTE && tried++ < MAX_NOTE_RANGES &&
		    find_note_in(file, in->sh_offset, in->sh_size, in->sh_addralign, note))
			return true;
	}
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *in = &file->segments.items[i];

		if (in->p_type == PT_NOTE && tried++ < MAX_NOTE_RANGES &&
		    find_note_in(file, in->p_offset, in->p_filesz, in->p_align, note))
			return true;
	}
	return false;
}

bool elf_file_has_note(const struct elf_file *file, const char *owner, u32 type)
{
	struct note note = { .owner = owner, .type = type };
	bool found = find_note(file, &note);

	buffer_release(&note.bytes);
	return found;
}

void elf_file_go_build_id(const struct elf_file *file, char text[BUILD_ID_TEXT_SIZE])
{
	struct note note = { .owner = "Go", .type = NOTE_GO_BUILD_ID };

	text[0] = '\0';
	if (find_note(file, &note) && cursor_left(&note.value) < BUILD_ID_TEXT_SIZE)
		snprintf(text, BUILD_ID_TEXT_SIZE, "%.*s", (int)cursor_left(&note.value),
			 note.value.at);
	buffer_release(&note.bytes);
}

void elf_file_build_id(const struct elf_file *file, char text[BUILD_ID_TEXT_SIZE])
{
	struct note note = { .owner = "GNU", .type = NT_GNU_BUILD_ID };

	text[0] = '\0';
	if (find_note(file, &note) && cursor_left(&note.value) * 2 < BUILD_ID_TEXT_SIZE)
		for (size_t i = 0; i < cursor_left(&note.value); i++)
			snprintf(text + 2 * i, 3, "%02x", note.value.at[i]);
	buffer_release(&note.bytes);
}

const char *elf_file_debug_link(const struct elf_file *file, struct buffer *bytes, u32 *checksum)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debuglink");

	if (!section || section->header.sh_size > NAME_MAX + 8 ||
	    !elf_file_read_section(file, section, bytes))
		return NULL;

	const char *name = (const char *)bytes->data;
	struct cursor in = cursor_on(bytes->data, bytes->size);

	cursor_slice(&in, roundup(strlen(name) + 1, 4));
	*checksum = cursor_fixed(&in, 4);
	return in.failed || !name[0] || strchr(name, '/') ? NULL : name;
}
