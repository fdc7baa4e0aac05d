/*
 * moving HOW PART: copies the text of the object that it is built into, or a part of it, to other
 * memory, maps that in its place, and computes there. As a library, it does so when it is loaded.
 */
#include <link.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#ifndef PAGE
#define PAGE 65536 /* a whole number of pages on any machine */
#endif
#define TEXT_OF(number) #number
/* Unwind data spares the daemon following so many zeros as code, which takes long in a guest. */
#define ROOM_FOR(size)                                                                             \
	".balign " TEXT_OF(size) "; .subsection 1; .cfi_startproc; .skip " TEXT_OF(                \
		size) "; .cfi_endproc"
#define MOVED __attribute__((section("moved")))

extern char __start_moved[]; /* NOLINT(bugprone-reserved-identifier) */

__asm__(".pushsection moved, \"ax\"; " ROOM_FOR(PAGE) "; .popsection");

MOVED FRAME void inner(void)
{
	burn(150);
}

MOVED FRAME void outer(void)
{
	inner();
}

struct span {
	char *start;
	size_t size;
};

static int find_text(struct dl_phdr_info *object, size_t size __attribute__((unused)), void *result)
{
	size_t page = getpagesize();

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		size_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;

		if (segment->p_type != PT_LOAD || (size_t)outer < start || (size_t)outer >= end)
			continue;
		*(struct span *)result =
			(struct span){ (char *)(start & -page),
				       ((end + page - 1) & -page) - (start & -page) };
		return 1;
	}
	return 0;
}

/* Other code, which works wherever it lies. */
FRAME void replacement(long turns)
{
	spin(turns);
}

FRAME void move_and_compute(const char *how, const char *part)
{
	struct span text = { __start_moved, PAGE };
	int fd = strcmp(how, "memfd") == 0 ? memfd_create("text", 0) : -1;
	int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;

	if (strcmp(part, "all") == 0)
		dl_iterate_phdr(find_text, &text);
	if (strcmp(how, "huge") == 0)
		flags |= MAP_HUGETLB;
	check(fd < 0 || ftruncate(fd, (off_t)text.size) == 0, "ftruncate");

	char *copy = mmap(NULL, text.size, PROT_READ | PROT_WRITE, flags, fd, 0);
	int is_other = strcmp(how, "other") == 0;

	check(copy != MAP_FAILED, "mmap");
	memcpy(copy, is_other ? (char *)replacement : text.start, is_other ? 64 : text.size);
	__builtin___clear_cache(copy, copy + text.size);
	check(mprotect(copy, text.size, PROT_READ | PROT_EXEC) == 0, "mprotect");
	check(mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start) ==
		      text.start,
	      "mremap");
	if (!is_other)
		outer();
	FOR_MS (is_other * 150)
		((void (*)(long))text.start)(300000);
}

#ifdef AS_LIBRARY
__attribute__((constructor)) FRAME void worker(void)
{
	move_and_compute("anonymous", getenv("PART") ?: "");
}
#else
int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	move_and_compute(argv[1], argv[2]);
	return 0;
}
#endif
