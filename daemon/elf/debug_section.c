#include "daemon/elf/debug_section.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/base/budget.h"
#include "lib/base/cursor.h"

#define COMPRESSED_BY_ZSTD 2

/* Unwind data shrinks to a quarter or so. What claims far more is made to use up memory. */
#define MAX_COMPRESSION 64

const struct elf_section *debug_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *older = xasprintf(".z%s", name + 1);
	const struct elf_section *section =
		elf_file_section(file, name) ?: elf_file_section(file, older);

	return section && section->header.sh_type != SHT_NOBITS ? section : NULL;
}

static bool decompress(u32 type, struct cursor in, u64 size, struct buffer *bytes)
{
	if (in.failed || size > MIN(ELF_MAX_READ, cursor_left(&in) * MAX_COMPRESSION) ||
	    !budget_allows(size))
		return false;

	u8 *out = buffer_reserve(bytes, size + 1);
	uLongf got = size;

	if (type == COMPRESSED_BY_ZSTD)
		got = ZSTD_decompress(out, size, in.at, cursor_left(&in));
	else if (type != ELFCOMPRESS_ZLIB || uncompress(out, &got, in.at, cursor_left(&in)) != Z_OK)
		return false;
	bytes->size = got == size ? size : 0;
	return bytes->size;
}

bool debug_section_read(const struct elf_file *file, const char *name, struct buffer *bytes)
{
	const struct elf_section *section = debug_section(file, name);
	AUTO_BUFFER struct buffer packed = {};

	if (!section || (section->name[1] != 'z' && !(section->header.sh_flags & SHF_COMPRESSED)))
		return elf_file_read_section(file, section, bytes);
	bytes->size = 0;
	if (!elf_file_read_section(file, section, &packed))
		return false;

	struct cursor in = cursor_on(packed.data, packed.size);
	size_t word = elf_file_address_size(file);
	u32 type = ELFCOMPRESS_ZLIB;
	u64 size;

	if (section->header.sh_flags & SHF_COMPRESSED) {
		type = cursor_fixed(&in, word);
		size = cursor_fixed(&in, word);
		cursor_slice(&in, word); /* the alignment */
	} else {
		cursor_slice(&in, strlen("ZLIB"));
		size = __builtin_bswap64(cursor_fixed(&in, 8));
	}
	return decompress(type, in, size, bytes);
}
