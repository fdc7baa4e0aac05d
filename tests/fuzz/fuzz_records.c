/* The decoder. The input is records: no mutation would get past a chunk's checksums. */
#include <zstd.h>

#include "lib/base/alloc.h"
#include "lib/encoding/chunk.h"
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t bound = ZSTD_compressBound(size);
	AUTO_FREE u8 *packed = xcalloc(bound, 1);
	AUTO_BUFFER struct buffer stream = {};
	struct chunk chunk = { .type = CHUNK_DATA,
			       .payload = packed,
			       .size = ZSTD_compress(packed, bound, data, size, 1) };

	stream_add_header(&stream);
	chunk_add(&stream, CHUNK_DATA, packed, chunk.size);
	exercise_input(stream.data, stream.size);
	return 0;
}
