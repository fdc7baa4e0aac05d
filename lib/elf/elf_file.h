/*
 * An untrusted ELF file. It is read and never mapped, so one that shrinks meanwhile gives short
 * reads and no SIGBUS.
 */
#pragma once

#include <gelf.h>
#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/base/buffer.h"

/* No part of a file that is larger than this is read. */
#define ELF_MAX_READ (512 * MIB)

#define BUILD_ID_TEXT_SIZE 129
#define NOTE_GO_BUILD_ID 4

/* A part of the file and where it is loaded. */
struct elf_range {
	u64 address, offset, size;
};

typedef VECTOR(struct elf_range) elf_ranges;

struct elf_section {
	const char *name;
	GElf_Shdr header;
};

struct elf_file {
	int fd;		 /* borrowed; or -1, and then: */
	const u8 *image; /* borrowed */
	u64 start;	 /* of the ELF image in those; all other offsets count from here */
	u64 size;
	GElf_Ehdr header;
	VECTOR(GElf_Phdr) segments;
	VECTOR(struct elf_section) sections; /* without headers: those that PT_DYNAMIC implies */
	bool has_section_headers;
	elf_ranges code; /* the executable segments, in order, apart in the file and in memory */
	struct buffer section_names;
};

/* These read the headers; NULL if it is no little-endian ELF file, or an absurd one. */
struct elf_file *elf_file_from_fd(int fd);
struct elf_file *elf_file_from_memory(const void *image, size_t size);

/*
 * A library can be mapped from within an archive, if it starts a page there. These find the first
 * image with code in a file, and the next after one; or NULL.
 */
struct elf_file *elf_file_first_image(int fd);
struct elf_file *elf_file_next_image(const struct elf_file *file);

/* Frees a file, or NULL. */
void elf_file_free(struct elf_file *file);
DEFINE_CLEANUP(struct elf_file, elf_file_free)

/* Replaces the buffer's bytes with some of the file's, and a NUL past them; false if it cannot. */
bool elf_file_read(const struct elf_file *file, u64 offset, u64 size, struct buffer *bytes);

/* The same for a section, which may be NULL. */
bool elf_file_read_section(const struct elf_file *file, const struct elf_section *section,
			   struct buffer *bytes);

/* The section with this number, this name, or the first of this type; or NULL. */
const struct elf_section *elf_file_section_at(const struct elf_file *file, size_t number);
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, u32 type);

/* Whether it has a note of this owner and type. */
bool elf_file_has_note(const struct elf_file *file, const char *owner, u32 type);

/* The build id in hex, or the empty string. */
void elf_file_build_id(const struct elf_file *file, char text[BUILD_ID_TEXT_SIZE]);

/* The one that Go's linker gives, which is text; or the empty string. */
void elf_file_go_build_id(const struct elf_file *file, char text[BUILD_ID_TEXT_SIZE]);

/* The file name in its .gnu_debuglink, which then lies in `bytes`, and the checksum; or NULL. */
const char *elf_file_debug_link(const struct elf_file *file, struct buffer *bytes, u32 *checksum);

/* Whether it is this process's own vDSO. */
bool elf_file_is_vdso(const struct elf_file *file);

/* The address of the page where the first of the code segments begins. */
static inline u64 elf_text_page(const elf_ranges *code)
{
	return code->items[0].address & -(u64)getpagesize();
}

/* Of a file with code: the ELF address that its offset 0 would have, going by that code. */
static inline u64 elf_file_base(const struct elf_file *file)
{
	return file->code.items[0].address - file->code.items[0].offset;
}

/* 4 or 8. */
static inline size_t elf_file_address_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* Whether it holds 64-bit code for a machine. */
static inline bool elf_file_is_for(const struct elf_file *file, int machine)
{
	return file->header.e_machine == machine && elf_file_address_size(file) == 8;
}
