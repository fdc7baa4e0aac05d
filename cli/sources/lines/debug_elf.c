#include "cli/sources/lines/debug_elf.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <string.h>
#include <zstd.h>

#include "lib/base/cursor.h"
#include "lib/base/text.h"

#define COMPRESSED_BY_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack */
#define NOTE_GO_BUILD_ID 4
#define MAX_ID_SIZE 64
#define MAX_SECTION_SIZE (4096ULL * MIB)

struct debug_elf *debug_elf_open(int fd, struct error *error)
{
	CLEANUP(debug_elf_freep) struct debug_elf *file = xcalloc(1, sizeof(*file));
	GElf_Ehdr header;
	size_t sections = 0;

	elf_version(EV_CURRENT);
	file->fd = fd;
	/* Not mapped: a file that shrinks meanwhile would end the program. */
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		error_format(error, "it is no ELF file");
	else if (header.e_shoff && (elf_getshdrnum(file->elf, &sections) < 0 || !sections))
		error_format(error, "it is cut short");
	else
		return TAKE_PTR(file);
	return NULL;
}

void debug_elf_free(struct debug_elf *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	for (size_t i = 0; i < file->inflated.count; i++)
		free(file->inflated.items[i]);
	free(file->inflated.items);
	closep(&file->fd);
	free(file);
}

/* Never NULL. The name lies in libelf's own copy of the file's table. */
static char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	static char none[] = "";
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0 || !gelf_getshdr(section, header) ||
	    header->sh_type == SHT_NOBITS || !header->sh_size)
		return none;
	return elf_strptr(elf, names, header->sh_name) ?: none;
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) &&
	       strcmp(section_name(elf, section, &header), name) != 0)
		;
	return section;
}

static char *to_hex(const u8 *bytes, ssize_t size)
{
	char *hex = xcalloc(2 * MAX_ID_SIZE + 1, 1);

	for (ssize_t i = 0; i < size && size <= MAX_ID_SIZE; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
	return hex;
}

/* DWARF 5's form of the link: a version, whether this is the shared file, a path, a checksum. */
static bool read_debug_sup(Elf *elf, bool is_shared, struct shared_link *link)
{
	Elf_Scn *section = find_section(elf, ".debug_sup");
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return false;

	struct cursor in = cursor_on(data->d_buf, data->d_size);

	cursor_slice(&in, 2);
	if (cursor_byte(&in) != is_shared)
		return false;
	link->path = (const char *)in.at;
	while (cursor_byte(&in))
		;

	struct cursor checksum = cursor_slice(&in, cursor_varint(&in));

	if (!in.failed)
		link->id = to_hex(checksum.at, (ssize_t)cursor_left(&checksum));
	return !in.failed;
}

char *debug_elf_id(struct debug_elf *file)
{
	struct shared_link link;
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

	return size <= 0 && read_debug_sup(file->elf, true, &link) ? link.id : to_hex(id, size);
}

char *debug_elf_go_id(struct debug_elf *file)
{
	Elf_Scn *section = find_section(file->elf, ".note.go.buildid");
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	size_t owner, value;
	GElf_Nhdr note;

	if (!data || !gelf_getnote(data, 0, &note, &owner, &value) ||
	    note.n_type != NOTE_GO_BUILD_ID)
		return xstrdup("");
	return allocated(strndup((const char *)data->d_buf + value, note.n_descsz));
}

/* libelf knows zstd only since 0.189, and only if it was built with it. */
static int inflate_zstd(struct debug_elf *file, Elf_Scn *section, GElf_Shdr *header, u64 size,
			struct error *error)
{
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);

	if (!raw || !data || raw->d_size < skipped)
		return error_set(error, -EBADMSG, "%s", elf_errmsg(-1));

	void *bytes = malloc(MAX(size, 1));

	if (!bytes)
		return error_set(error, -ENOMEM, "out of memory");
	VECTOR_PUSH(&file->inflated, bytes);

	size_t got =
		ZSTD_decompress(bytes, size, (u8 *)raw->d_buf + skipped, raw->d_size - skipped);

	if (got != size)
		return error_set(error, -EBADMSG, "%s",
				 ZSTD_isError(got) ? ZSTD_getErrorName(got) : "it is too short");
	raw->d_buf = data->d_buf = bytes;
	raw->d_size = data->d_size = header->sh_size = size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(u64)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
	return 0;
}

/* libdw would do it too, but passes over a section that fails as if it were not there. */
static int decompress(struct debug_elf *file, Elf_Scn *section, GElf_Shdr *header,
		      struct error *error)
{
	GElf_Chdr how;

	if (!gelf_getchdr(section, &how))
		return error_set(error, -EBADMSG, "%s", elf_errmsg(-1));
	if (how.ch_size > MAX_SECTION_SIZE)
		return error_set(error, -EFBIG, "it would have over 4 GiB");
	if (how.ch_type == COMPRESSED_BY_ZSTD)
		return inflate_zstd(file, section, header, how.ch_size, error);
	return elf_compress(section, 0, 0) < 0 ? error_set(error, -EBADMSG, "%s", elf_errmsg(-1))
					       : 0;
}

/*
 * libdw refuses a file that has nothing but strings, which is what dwz makes of programs that have
 * no more in common. So the section that identifies the file stands in for one that is never read.
 */
static void pass_off_as_dwarf(Elf *elf)
{
	Elf_Scn *section = find_section(elf, ".note.gnu.build-id");
	GElf_Shdr header;

	if (section)
		memcpy(section_name(elf, section, &header), ".debug_frame", sizeof(".debug_frame"));
}

int debug_elf_read(struct debug_elf *file, bool is_shared, struct error *error)
{
	bool has_units =
		find_section(file->elf, ".debug_info") || find_section(file->elf, ".zdebug_info");
	struct error cause;
	GElf_Shdr header = {};
	Dwarf_CU *unit;

	if (!has_units && !is_shared)
		return -ENODATA;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = section_name(file->elf, section, &header);

		if (text_starts_with(name, ".debug_") && header.sh_flags & SHF_COMPRESSED &&
		    decompress(file, section, &header, &cause) < 0)
			return error_set(error, -EBADMSG, "%s cannot be decompressed: %s", name,
					 cause.text);
	}
	if (!has_units)
		pass_off_as_dwarf(file->elf);
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->dwarf ||
	    (has_units && dwarf_get_units(file->dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0))
		return error_set(error, -EBADMSG, "its DWARF is damaged (%s)", dwarf_errmsg(-1));
	return 0;
}

bool debug_elf_shared_link(struct debug_elf *file, struct shared_link *link)
{
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &link->path, &id);

	if (size <= 0)
		return read_debug_sup(file->elf, false, link);
	link->id = to_hex(id, size);
	return true;
}
