#include "lib/encoding/records.h"

#include <errno.h>
#include <string.h>

#include "lib/base/alloc.h"

#define EACH_BYTE 0x0101010101010101ULL

void record_add(struct buffer *records, enum record_type type, const void *fields, size_t size)
{
	buffer_add_varint(records, type);
	buffer_add_varint(records, size);
	buffer_add(records, fields, size);
}

struct cursor record_column(struct cursor *in, u64 count)
{
	struct cursor column = *in;

	/* A number ends with each byte whose top bit is clear. The product adds those up. */
	for (u64 word; count >= sizeof(word) && cursor_left(in) >= sizeof(word);) {
		memcpy(&word, in->at, sizeof(word));
		in->at += sizeof(word);
		count -= (~word >> 7 & EACH_BYTE) * EACH_BYTE >> 56;
	}
	while (count && !in->failed)
		count -= !(cursor_byte(in) & 0x80);
	return column;
}

void records_pack(ZSTD_CCtx *packer, const struct buffer *records, enum chunk_type type, int level,
		  struct buffer *out)
{
	if (!records->size)
		return;

	size_t bound = ZSTD_compressBound(records->size);
	AUTO_FREE void *packed = xreallocarray(NULL, bound, 1);
	size_t size = ZSTD_compressCCtx(packer, packed, bound, records->data, records->size, level);

	/* With room for the worst case, only a lack of memory makes it fail. */
	chunk_add(out, type, allocated(ZSTD_isError(size) ? NULL : packed), size);
}

int records_unpack(const struct chunk *chunk, struct buffer *records)
{
	u64 size = ZSTD_getFrameContentSize(chunk->payload, chunk->size);

	if (size > CHUNK_MAX_SIZE)
		return -EBADMSG;
	records->size = 0;
	if (ZSTD_decompress(buffer_reserve(records, size), size, chunk->payload, chunk->size) !=
	    size)
		return -EBADMSG;
	records->size = size;
	return 0;
}
