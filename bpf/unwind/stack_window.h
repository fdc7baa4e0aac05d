/* Reads a user stack through a buffer, a kilobyte or two at a time. */
#pragma once

#include "bpf/unwind/unwinder.h"

/* Where the copy of another task's memory at an address is; 0 if there is none. */
INLINE __u64 find_fetched(struct fetched_pages *fetched, __u64 address)
{
	__u64 page = address - address % COPY_PAGE_SIZE;
	__u64 held = fetched->addresses[address / COPY_PAGE_SIZE % FETCHED_PAGES];

	if (held == page)
		return address - page > COPY_PAGE_SIZE - sizeof(__u64)
			       ? 0
			       : fetched->bytes + address % ((__u64)FETCHED_PAGES * COPY_PAGE_SIZE);
	if (held != (page | PAGE_UNREADABLE))
		fetched->missed = page;
	return 0;
}

/*
 * Reads the stack from an address up, though not into the next page, which may not be there. It
 * takes the word below too, where a frame pointer is saved. Most stacks end within the first read.
 */
GLOBAL int move_window(struct unwinder *unwinder, __u64 address)
{
	if (!unwinder)
		return false;

	struct stack_window *window = &unwinder->window;

	if (address % COPY_PAGE_SIZE >= sizeof(__u64) && address % sizeof(__u64) == 0)
		address -= sizeof(__u64);

	__u64 size = COPY_PAGE_SIZE - address % COPY_PAGE_SIZE;

	if (size < sizeof(__u64))
		size = sizeof(__u64);
	if (!window->reach && size > WINDOW_SIZE / 2)
		size = WINDOW_SIZE / 2;
	OPAQUE(size);
	if (size > sizeof(window->bytes))
		size = sizeof(window->bytes);
	window->start = address;
	window->reach = size - (sizeof(__u64) - 1);
	if (unwinder->fetched.bytes
		    ? bpf_probe_read_kernel(window->bytes, size,
					    (void *)find_fetched(&unwinder->fetched, address))
		    : bpf_probe_read_user(window->bytes, size, (void *)address))
		window->reach = 0;
	return window->reach != 0;
}

/* One read of the user's memory costs as much as several steps, so it serves several frames. */
INLINE bool unwind_read(struct unwinder *unwinder, __u64 address, __u64 *word)
{
	struct stack_window *window = &unwinder->window;

	if (address - window->start >= window->reach && !move_window(unwinder, address))
		return false;

	__u64 offset = address - window->start;

	OPAQUE(offset);
	if (offset > sizeof(window->bytes) - sizeof(*word))
		return false;
	*word = *(__u64 *)(window->bytes + offset);
	return true;
}
