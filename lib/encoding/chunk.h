/* The framing of recordings and of the socket: a header, then chunks (docs/format.md). */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/log.h"

#define STREAM_MAGIC "\x89THPROF\n"
#define STREAM_MAGIC_SIZE 8
#define STREAM_HEADER_SIZE (STREAM_MAGIC_SIZE + 4)
#define STREAM_VERSION 1
/* Of a file whose values are not times, which the first release would take for such. */
#define STREAM_VERSION_TYPED 2

/* The largest payload of a chunk, both as stored and decompressed. */
#define CHUNK_MAX_SIZE (16 * MIB)

enum chunk_type {
	CHUNK_DATA = 1,	   /* a zstd frame of records */
	CHUNK_MESSAGE = 2, /* a JSON object; on the socket only */
	/* Like CHUNK_DATA, at the start of a thinned file of the history: */
	CHUNK_SUMMARY = 3,
	CHUNK_INCIDENTS = 4,
};

/* Points into the chunk_reader that it came from, until that is next filled. */
struct chunk {
	u32 type;
	const u8 *payload;
	size_t size;
	const u8 *framed; /* the chunk with its header */
	size_t framed_size;
};

/* Appends the magic and the version that begin a stream. */
void stream_add_header(struct buffer *out);

/* The same with another version. */
void stream_add_versioned_header(struct buffer *out, u32 version);

/* Appends a chunk. */
void chunk_add(struct buffer *out, enum chunk_type type, const void *payload, size_t size);

/* Cuts a stream into chunks as its bytes arrive; all zero is a new one. */
struct chunk_reader {
	struct buffer input; /* append to it, or call chunk_reader_fill() */
	size_t max_size;     /* of a payload; 0 for CHUNK_MAX_SIZE */
	size_t at;	     /* the first unread byte of `input` */
	u64 offset;	     /* the place of that byte in the stream */
};

/* Frees the reader's input. */
void chunk_reader_release(struct chunk_reader *reader);

/* Reads once from `fd`; returns the number of bytes, 0 at the end, or a negative errno. */
ssize_t chunk_reader_fill(struct chunk_reader *reader, int fd);

/*
 * Returns 1 with the next chunk, or 0 if more input is needed. Fails with -EMEDIUMTYPE on another
 * magic, -EPROTONOSUPPORT on a newer version and -EBADMSG on a damaged or oversized chunk.
 */
int chunk_reader_next(struct chunk_reader *reader, struct chunk *chunk, struct error *error);
