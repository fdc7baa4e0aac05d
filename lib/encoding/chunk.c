#include "lib/encoding/chunk.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/cursor.h"

#define CHUNK_HEADER_SIZE 16
#define READ_SIZE (64 * KIB)

static void add_u32(struct buffer *out, u32 value)
{
	value = htole32(value);
	buffer_add(out, &value, sizeof(value));
}

static u32 checksum(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

void stream_add_versioned_header(struct buffer *out, u32 version)
{
	buffer_add(out, STREAM_MAGIC, STREAM_MAGIC_SIZE);
	add_u32(out, version);
}

void stream_add_header(struct buffer *out)
{
	stream_add_versioned_header(out, STREAM_VERSION);
}

/* The header has a checksum of its own, or a damaged length would pass for a file cut short. */
void chunk_add(struct buffer *out, enum chunk_type type, const void *payload, size_t size)
{
	size_t start = out->size;

	add_u32(out, type);
	add_u32(out, size);
	add_u32(out, checksum(payload, size));
	add_u32(out, checksum(out->data + start, out->size - start));
	buffer_add(out, payload, size);
}

void chunk_reader_release(struct chunk_reader *reader)
{
	buffer_release(&reader->input);
}

ssize_t chunk_reader_fill(struct chunk_reader *reader, int fd)
{
	size_t size = reader->max_size ? MIN(reader->max_size, READ_SIZE) : READ_SIZE;

	buffer_drop(&reader->input, reader->at);
	reader->at = 0;

	ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_reserve(&reader->input, size), size));

	if (got < 0)
		return -errno;
	reader->input.size += got;
	return got;
}

static struct cursor unread(const struct chunk_reader *reader)
{
	return cursor_on(reader->input.data + reader->at, reader->input.size - reader->at);
}

static void advance(struct chunk_reader *reader, size_t size)
{
	reader->at += size;
	reader->offset += size;
}

static int take_stream_header(struct chunk_reader *reader, struct error *error)
{
	struct cursor input = unread(reader);

	if (memcmp(input.at, STREAM_MAGIC, MIN(cursor_left(&input), STREAM_MAGIC_SIZE)) != 0)
		return error_set(error, -EMEDIUMTYPE, "not in thprof's format");
	cursor_slice(&input, STREAM_MAGIC_SIZE);

	u32 version = cursor_fixed(&input, 4);

	if (input.failed)
		return 0;
	if (version == 0)
		return error_set(error, -EBADMSG, "its header is damaged");
	if (version > STREAM_VERSION_TYPED)
		return error_set(
			error, -EPROTONOSUPPORT,
			"format version %u is newer than version %u, which this program reads; upgrade thprof",
			version, STREAM_VERSION_TYPED);
	advance(reader, STREAM_HEADER_SIZE);
	return 1;
}

int chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk, struct error *error)
{
	size_t max_size = reader->max_size ?: CHUNK_MAX_SIZE;

	if (reader->at == reader->input.size)
		return 0;
	if (reader->offset == 0) {
		int r = take_stream_header(reader, error);

		if (r <= 0)
			return r;
	}

	struct cursor input = unread(reader);
	const u8 *start = input.at;
	u32 type = cursor_fixed(&input, 4), size = cursor_fixed(&input, 4);
	u32 payload_sum = cursor_fixed(&input, 4), header_sum = cursor_fixed(&input, 4);

	if (input.failed)
		return 0;
	if (header_sum != checksum(start, CHUNK_HEADER_SIZE - 4))
		return error_set(error, -EBADMSG, "the chunk at byte %llu has a damaged header",
				 reader->offset);
	if (size > max_size)
		return error_set(error, -EBADMSG,
				 "the chunk at byte %llu has %u bytes; the limit is %zu",
				 reader->offset, size, max_size);
	if (size > cursor_left(&input))
		return 0;
	if (payload_sum != checksum(input.at, size))
		return error_set(error, -EBADMSG,
				 "the chunk at byte %llu is damaged: its checksum does not match",
				 reader->offset);

	*chunk = (struct chunk){
		.type = type,
		.payload = input.at,
		.size = size,
		.framed = start,
		.framed_size = CHUNK_HEADER_SIZE + size,
	};
	advance(reader, chunk->framed_size);
	return 1;
}
