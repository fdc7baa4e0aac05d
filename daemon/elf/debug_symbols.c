#include "daemon/elf/debug_symbols.h"

#include <errno.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#include "daemon/elf/debug_section.h"
#include "lib/base/budget.h"
#include "lib/base/io.h"
#include "lib/base/text.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_CHECKSUMMED_SIZE (4 * GIB)
#define MAX_MINI_DEBUG_SIZE (128 * MIB)

/* What a debug file must agree with. */
struct debug_search {
	struct debug_file *found;
	bool needs_symbols;
	const struct debug_finder *finder;
	char build_id[BUILD_ID_TEXT_SIZE];
	bool has_checksum;
	u32 checksum;
};

static bool checksum_matches(const struct elf_file *file, u32 wanted)
{
	AUTO_BUFFER struct buffer bytes = {};
	unsigned long checksum = 0;

	if (file->size > MAX_CHECKSUMMED_SIZE)
		return false;
	for (u64 done = 0; done < file->size; done += bytes.size) {
		if (!elf_file_read(file, done, MIN(MIB, file->size - done), &bytes))
			return false;
		checksum = crc32_z(checksum, bytes.data, bytes.size);
	}
	return checksum == wanted;
}

static bool belongs(const struct debug_search *search, const struct elf_file *debug)
{
	char build_id[BUILD_ID_TEXT_SIZE];

	elf_file_build_id(debug, build_id);
	if (search->build_id[0] && build_id[0])
		return strcmp(build_id, search->build_id) == 0;
	return search->has_checksum && checksum_matches(debug, search->checksum);
}

static bool lies_within(const struct elf_file *file, const struct elf_section *section)
{
	return section && section->header.sh_offset <= file->size &&
	       section->header.sh_size <= MIN(ELF_MAX_READ, file->size - section->header.sh_offset);
}

static bool has_symbols(const struct elf_file *debug)
{
	const struct elf_section *symbols = elf_file_section_of_type(debug, SHT_SYMTAB);

	return lies_within(debug, symbols) &&
	       lies_within(debug, elf_file_section_at(debug, symbols->header.sh_link));
}

/* Why a file cannot be read, or NULL if it can, or is not there. */
static const char *fault_of(int fd, const struct elf_file *debug)
{
	if (fd == -EACCES || fd == -EPERM)
		return "not everyone may read it";
	if (fd == -ENOENT || fd == -ENOTDIR || fd == -ENAMETOOLONG)
		return NULL;
	if (fd < 0 && fd != -ENOEXEC)
		return strerrordesc_np(-fd);
	if (!debug)
		return "it is no ELF file";
	if (!debug->has_section_headers ||
	    (elf_file_section_of_type(debug, SHT_SYMTAB) && !has_symbols(debug)))
		return "it is cut short or damaged";
	return NULL;
}

static bool try_path(const struct debug_search *search, const char *path)
{
	struct debug_file *found = search->found;

	for (int own_root = 0; own_root <= 1; own_root++) {
		AUTO_CLOSE int fd = search->finder->open(search->finder->context, path, own_root);
		CLEANUP(elf_file_freep)
		struct elf_file *debug = fd < 0 ? NULL : elf_file_from_fd(fd);
		const char *fault = fault_of(fd, debug);

		if (fault && !found->fault)
			found->fault = xasprintf("%s: %s", path, fault);
		if (fault || !debug ||
		    !(search->needs_symbols ? has_symbols(debug)
					    : !!debug_section(debug, DEBUG_FRAME)) ||
		    !belongs(search, debug))
			continue;
		take_fd(&fd);
		found->elf = TAKE_PTR(debug);
		free(TAKE_PTR(found->fault));
		return true;
	}
	return false;
}

static bool try_debug_link(struct debug_search *search, const struct elf_file *file)
{
	static const char *const places[][2] = {
		{ "", "" },
		{ "", ".debug/" },
		{ DEBUG_DIRECTORY, "" },
	};
	AUTO_BUFFER struct buffer link = {};
	const char *name = elf_file_debug_link(file, &link, &search->checksum);
	const char *binary = search->finder->path;

	if (!name)
		return false;
	search->has_checksum = true;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path =
			xasprintf("%s%.*s%s%s", places[i][0], (int)(text_basename(binary) - binary),
				  binary, places[i][1], name);

		if (try_path(search, path))
			return true;
	}
	return false;
}

void debug_file_find(struct debug_file *found, const struct elf_file *file,
		     const struct debug_finder *finder)
{
	struct debug_search search = { .found = found,
				       .needs_symbols = !elf_file_section_of_type(file, SHT_SYMTAB),
				       .finder = finder };

	*found = (struct debug_file){};
	if (!finder || (!search.needs_symbols &&
			(debug_section(file, DEBUG_INFO) || debug_section(file, DEBUG_FRAME))))
		return;
	elf_file_build_id(file, search.build_id);
	if (search.build_id[0]) {
		AUTO_FREE char *path = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
						 search.build_id, search.build_id + 2);

		if (try_path(&search, path))
			return;
	}
	try_debug_link(&search, file);
}

void debug_file_release(struct debug_file *found)
{
	if (found->elf)
		closep(&found->elf->fd);
	elf_file_free(found->elf);
	free(found->fault);
}

static bool decompress_xz(const struct buffer *packed, struct buffer *image)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_SIZE, 0);

	stream.next_in = packed->data;
	stream.avail_in = packed->size;
	/* The decoder's dictionary fills as the image does. */
	while (result == LZMA_OK && image->size < MAX_MINI_DEBUG_SIZE &&
	       budget_allows(image->size)) {
		stream.avail_out = 64 * KIB;
		stream.next_out = buffer_reserve(image, stream.avail_out);
		result = lzma_code(&stream, LZMA_FINISH);
		image->size = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

bool mini_debug_add_symbols(struct symbol_table *table, const struct elf_file *file)
{
	AUTO_BUFFER struct buffer packed = {}, image = {};

	if (!elf_file_read_section(file, elf_file_section(file, ".gnu_debugdata"), &packed) ||
	    !decompress_xz(&packed, &image))
		return false;

	CLEANUP(elf_file_freep)
	struct elf_file *debug = elf_file_from_memory(image.data, image.size);

	return debug && symbol_table_add_elf(table, debug, SHT_SYMTAB);
}
