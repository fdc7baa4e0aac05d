/* A radix sort, for the hundreds of thousands of addresses in a binary. */
#pragma once

#include <string.h>

#include "lib/base/alloc.h"

/* Copies items in the order of their byte at `digit`; false, and it has not, if all have the same.
 */
static inline bool sort_by_byte(u8 *to, const u8 *from, size_t count, size_t size, size_t digit)
{
	size_t places[UINT8_MAX + 1] = {};

	for (size_t i = 0; i < count; i++)
		places[from[i * size + digit]]++;
	if (places[from[digit]] == count)
		return false;
	for (size_t value = 0, next = 0; value <= UINT8_MAX; value++) {
		next += places[value];
		places[value] = next - places[value];
	}
	for (size_t i = 0; i < count; i++)
		memcpy(to + places[from[i * size + digit]]++ * size, from + i * size, size);
	return true;
}

/*
 * Sorts items by the unsigned little-endian number in their first `key_size` bytes. Equal ones
 * keep their order. It is inline so that the size is a constant.
 */
static inline void sort_by_number(void *items, size_t count, size_t size, size_t key_size)
{
	if (count < 2)
		return;

	AUTO_FREE u8 *spare = xreallocarray(NULL, count, size);
	u8 *sorted = items, *other = spare;

	for (size_t digit = 0; digit < key_size; digit++) {
		if (!sort_by_byte(other, sorted, count, size, digit))
			continue;
		sorted = other;
		other = sorted == spare ? items : spare;
	}
	if (sorted == spare)
		memcpy(items, spare, count * size);
}
