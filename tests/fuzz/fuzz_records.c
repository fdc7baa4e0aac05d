/* The decoder. The input is a chunk's records, since no mutation would get past its checksums. */
#include <zstd.h>

#include "lib/base/alloc.h"
#include "lib/encoding/chunk.h"
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t bound = ZSTD_compressBound(size);
	AUTO_FREE u8 *packed = xcalloc(bound, 1);
	AUTO_BUFFER struct buffer stream = {};

	stream_add_header(&stream);
	chunk_add(&stream, CHUNK_DATA, packed, ZSTD_compress(packed, bound, data, size, 1));
	exercise_input(stream.data, stream.size);
	return 0;
}
