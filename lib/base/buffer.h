/* A growing run of bytes; all zero is an empty one. */
#pragma once

#include "lib/base/base.h"

struct buffer {
	u8 *data;
	size_t size, capacity;
};

/* Frees the bytes and leaves the buffer empty. */
void buffer_release(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_release)

/* Makes room for `size` more bytes and returns where they go; the caller adds to `size`. */
u8 *buffer_reserve(struct buffer *buffer, size_t size);

/* Appends bytes. */
void buffer_add(struct buffer *buffer, const void *data, size_t size);

/* Appends one byte. */
void buffer_add_byte(struct buffer *buffer, u8 byte);

/* Appends an unsigned LEB128 number. */
static inline void buffer_add_varint(struct buffer *buffer, u64 value)
{
	const size_t longest = 10;
	u8 *out = buffer->capacity >= buffer->size + longest ? buffer->data + buffer->size
							     : buffer_reserve(buffer, longest);

	for (; value >= 0x80; value >>= 7)
		*out++ = (u8)value | 0x80;
	*out++ = (u8)value;
	buffer->size = out - buffer->data;
}

/* Removes the first `size` bytes. */
void buffer_drop(struct buffer *buffer, size_t size);
