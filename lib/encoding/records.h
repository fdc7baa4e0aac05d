/* The records inside data chunks (docs/format.md). These numbers never change. */
#pragma once

#include <zstd.h>

#include "lib/base/cursor.h"
#include "lib/encoding/chunk.h"

enum record_type {
	RECORD_SEGMENT = 1,
	RECORD_STRING = 2,
	RECORD_MODULE = 3,
	RECORD_FUNCTION = 4,
	RECORD_FRAME = 5,
	RECORD_STACKS = 6,
	RECORD_THREAD = 7,
	RECORD_SAMPLES = 8,
	RECORD_USAGE = 9,
	RECORD_COUNTER = 10,
	RECORD_INFO = 11,
	RECORD_PROGRESS = 12,
	RECORD_CALLS = 13,
	RECORD_USAGE_TIME = 14,
	RECORD_ATTRIBUTES = 15, /* of the samples in the next record */
	/* Of the history: */
	RECORD_WAITS = 16,
	RECORD_USAGE_ROWS = 17,
	RECORD_INCIDENT = 18,
};

/* Longer strings are cut when they are written. */
#define RECORD_MAX_STRING (64 * KIB)

/* Appends a record. */
void record_add(struct buffer *records, enum record_type type, const void *fields, size_t size);

/* Skips a column of `count` numbers and returns a cursor on it. */
struct cursor record_column(struct cursor *in, u64 count);

/* Appends a chunk with these records, if there are any, at a level of zstd. */
void records_pack(ZSTD_CCtx *packer, const struct buffer *records, enum chunk_type type, int level,
		  struct buffer *out);

/* Replaces `records` by those of a data chunk; 0 or -EBADMSG. */
int records_unpack(const struct chunk *chunk, struct buffer *records);

/* Differences are stored so that small ones of either sign are small numbers. */
static inline u64 zigzag(u64 difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 value)
{
	return (value >> 1) ^ -(value & 1);
}
