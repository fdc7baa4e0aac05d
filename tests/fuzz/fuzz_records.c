/* The decoder and the relay. The input is records: no mutation would get past a chunk's checksums.
 */
#include <zstd.h>

#include "lib/base/alloc.h"
#include "lib/encoding/relay.h"
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t bound = ZSTD_compressBound(size);
	AUTO_FREE u8 *packed = xcalloc(bound, 1);
	AUTO_BUFFER struct buffer stream = {}, relayed = {};
	CLEANUP(relay_release) struct relay relay = { .until_ns = UINT64_MAX };
	struct chunk chunk = { .type = CHUNK_DATA,
			       .payload = packed,
			       .size = ZSTD_compress(packed, bound, data, size, 1) };

	stream_add_header(&stream);
	chunk_add(&stream, CHUNK_DATA, packed, chunk.size);
	relay_add(&relay, &chunk, &relayed);
	exercise_input(stream.data, stream.size);
	return 0;
}
