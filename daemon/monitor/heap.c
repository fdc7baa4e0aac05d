#include "daemon/monitor/heap.h"

#include <malloc.h>
#include <sys/mman.h>

#include "lib/base/alloc.h"

#define RESERVED (24 * MIB)

/* From then on, a block of this size has a mapping of its own. */
#define LARGE_BLOCK (2 * MIB)

void *heap_reserve(void)
{
	mallopt(M_MMAP_THRESHOLD, RESERVED + MIB);
	mallopt(M_TRIM_THRESHOLD, 2 * RESERVED);

	void *volatile block = xreallocarray(NULL, RESERVED, 1);
	uintptr_t page = (uintptr_t)block & -(uintptr_t)getpagesize();

	madvise((void *)page, RESERVED, MADV_HUGEPAGE);
	free(block);
	return (void *)page;
}

void heap_give_back(void *reserved)
{
	madvise(reserved, RESERVED, MADV_NOHUGEPAGE);
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK);
	malloc_trim(0);
}
