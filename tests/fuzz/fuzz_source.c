/* A source file into lines, and the header of a DWARF line table into its checksums. */
#include <string.h>
#include <sys/mman.h>

#include "cli/sources/code/source_text.h"
#include "lib/base/io.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("source", MFD_CLOEXEC);
	struct error error = {};

	for (u64 index = 0; index < 3; index++) {
		const u8 *md5 = line_table_md5(cursor_on(data, size), index);

		if (md5 && (md5 < data || md5 + MD5_SIZE > data + size))
			abort();
	}
	if (write_all(fd, data, size) < 0)
		abort();

	CLEANUP(source_text_freep) struct source_text *text = source_text_read(fd, &error);

	if (!text && !error.text[0])
		abort();
	for (u32 line = 1; source_text_line(text, line); line++)
		if (strchr(source_text_line(text, line), '\n'))
			abort();
	return 0;
}
