/*
 * Reads a run of objects of one kind. An allocator puts those together that were made together,
 * and a kilobyte or two cost little more to read than one object. So an object that lies near the
 * last one is read with its neighbours. Any other is read alone, and leaves those in the window.
 */
#pragma once

#include "bpf/runtimes/reader.h"

#define NEAR_OBJECT 1024

/* How much of a window lies behind an object, on the side that the run has come from. */
#define WINDOW_BEHIND 448

/* The objects that one window shows must not change from here on. */
INLINE void empty_window(struct object_window *window)
{
	window->size = window->last = 0;
}

/* Of the bytes after an object, only those in its last page are surely mapped. */
INLINE __u64 mapped_after(__u64 address, __u64 size)
{
	return -(address + size) % COPY_PAGE_SIZE;
}

/* Places the window over an object and its neighbours, which are yet to be read. */
GLOBAL int aim_window(struct object_window *window, __u64 address, __u64 size)
{
	if (!window)
		return 0;

	__u64 in_page = address % COPY_PAGE_SIZE;
	__u64 below = address < window->last ? OBJECT_WINDOW_SIZE - WINDOW_BEHIND : WINDOW_BEHIND;
	__u64 above = size + mapped_after(address, size);

	if (below + above < OBJECT_WINDOW_SIZE)
		below = OBJECT_WINDOW_SIZE - above;
	if (below + size > OBJECT_WINDOW_SIZE)
		below = OBJECT_WINDOW_SIZE - size;
	if (below > in_page)
		below = in_page;
	window->start = address - below;
	window->size = below + above < OBJECT_WINDOW_SIZE ? below + above : OBJECT_WINDOW_SIZE;
	window->at = below;
	window->has = window->size - below;
	return 0;
}

INLINE bool load_object(READER, struct object_window *window, __u64 address, __u64 size,
			__u64 ahead)
{
	if (address - window->last + NEAR_OBJECT > 2 * NEAR_OBJECT) {
		__u64 mapped = mapped_after(address, size);
		__u64 has = size + (mapped < ahead ? mapped : ahead);

		window->at = OBJECT_WINDOW_SIZE;
		window->has = has;
		OPAQUE(has);
		if (has <= LONE_OBJECT_SIZE)
			return read_memory(SAME_READER, window->bytes + OBJECT_WINDOW_SIZE, has,
					   address);
	}
	aim_window(window, address, size);

	__u64 read_size = window->size;

	if (read_size <= OBJECT_WINDOW_SIZE &&
	    read_memory(SAME_READER, window->bytes, read_size, window->start))
		return true;
	window->size = 0;
	return false;
}

GLOBAL int load_object_own(struct unwinder *unwinder, struct object_window *window, __u64 address,
			   __u64 size, __u64 ahead)
{
	return unwinder && window &&
	       load_object(unwinder, NULL, false, window, address, size, ahead);
}

/*
 * Makes the object at an address the one that the window shows; `size` must be at most
 * OBJECT_WINDOW_SIZE. If the object is read alone, then with up to `ahead` more bytes.
 */
INLINE bool view_object(READER, struct object_window *window, __u64 address, __u64 size,
			__u64 ahead)
{
	__u64 at = address - window->start, has = window->size - at;

	window->at = at;
	window->has = has;
	if ((at >= window->size || size > has) &&
	    !CALL_READER(load_object, window, address, size, ahead))
		return false;
	window->last = address;
	return true;
}

/* The remainder is only for the verifier, which is content with any place in the unwinder. */
INLINE const __u8 *viewed_bytes(const struct object_window *window, __u64 offset)
{
	_Static_assert(sizeof(window->bytes) <= 2048, "the remainder must change no offset");
	offset += window->at;
	OPAQUE(offset);
	return window->bytes + offset % 2048;
}

INLINE __u64 viewed_word(const struct object_window *window, __u64 offset)
{
	return *(const __u64 *)viewed_bytes(window, offset);
}
