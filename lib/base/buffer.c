#include "lib/base/buffer.h"

#include <string.h>

#include "lib/base/alloc.h"

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){};
}

u8 *buffer_reserve(struct buffer *buffer, size_t size)
{
	buffer->data = grow_array(buffer->data, &buffer->capacity, buffer->size + size, 1);
	return buffer->data + buffer->size;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(buffer, size), data, size);
	buffer->size += size;
}

void buffer_add_byte(struct buffer *buffer, u8 byte)
{
	*buffer_reserve(buffer, 1) = byte;
	buffer->size++;
}

void buffer_drop(struct buffer *buffer, size_t size)
{
	if (!size)
		return;
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size);
}
