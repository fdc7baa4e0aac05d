/*
 * Reads untrusted bytes. A read past the end gives zero and sets `failed` for good, so a parser
 * reads a whole record and then checks once.
 */
#pragma once

#include "lib/base/base.h"

struct cursor {
	const u8 *at, *end;
	bool failed;
};

/* A cursor on `size` bytes. */
static inline struct cursor cursor_on(const void *data, size_t size)
{
	return (struct cursor){ .at = data, .end = size ? (const u8 *)data + size : data };
}

/* How many bytes are unread. */
static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

/* Marks the input as bad and skips the rest of it. */
static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->at = cursor->end;
}

/* Skips `size` bytes and returns a cursor on them. */
static inline struct cursor cursor_slice(struct cursor *cursor, u64 size)
{
	if (size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return *cursor;
	}

	struct cursor slice = cursor_on(cursor->at, size);

	cursor->at = slice.end;
	return slice;
}

/* A little-endian number of up to 8 bytes. */
static inline u64 cursor_fixed(struct cursor *cursor, size_t size)
{
	struct cursor bytes = cursor_slice(cursor, size);
	u64 value = 0;

	while (bytes.end != bytes.at)
		value = value << 8 | *--bytes.end;
	return value;
}

/* One byte. */
static inline u8 cursor_byte(struct cursor *cursor)
{
	if (cursor->at == cursor->end) {
		cursor->failed = true;
		return 0;
	}
	return *cursor->at++;
}

/* A LEB128 number, sign-extended if `is_signed`. */
static inline u64 cursor_leb128(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = cursor_byte(cursor);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift < 57)
			value |= ~0ULL << (shift + 7);
		return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* An unsigned LEB128 number. */
static inline u64 cursor_varint(struct cursor *cursor)
{
	const u8 *at = cursor->at;

	if (cursor_left(cursor) < 3 || at[0] & at[1] & at[2] & 0x80)
		return cursor_leb128(cursor, false);

	/* Ids of one to three bytes come in no order, so a branch on the length would often miss.
	 */
	u32 second = at[0] >> 7, third = second & at[1] >> 7;

	cursor->at += 1 + second + third;
	return (at[0] & 0x7fU) | ((at[1] & 0x7fU) << 7 & -second) | ((u32)at[2] << 14 & -third);
}
