/*
 * from_archive FILE OFFSET...: maps the libraries that start at these offsets of a file, and calls
 * the entry point of each. They must need no relocation.
 */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define MAX_IMAGE_SIZE (1 << 20)

FRAME void leaf(void)
{
	burn(100);
}

FRAME void run_library(int fd, off_t offset)
{
	char *base = mmap(NULL, MAX_IMAGE_SIZE, PROT_READ, MAP_PRIVATE, fd, offset);
	const Elf64_Ehdr *header = (const void *)base;
	size_t page = getpagesize();

	check(base != MAP_FAILED, "mmap");
	for (int i = 0; i < header->e_phnum; i++) {
		const Elf64_Phdr *segment = (const Elf64_Phdr *)(base + header->e_phoff) + i;
		size_t before = segment->p_vaddr % page;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			check(mmap(base + segment->p_vaddr - before, before + segment->p_filesz,
				   PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
				   offset + (off_t)(segment->p_offset - before)) != MAP_FAILED,
			      "mmap");
	}
	((void (*)(void (*)(void)))(base + header->e_entry))(leaf);
}

int main(int argc, char **argv)
{
	int fd = argc > 1 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;

	check(fd >= 0, "open");
	for (int i = 2; i < argc; i++)
		run_library(fd, number(argv[i]));
	return 0;
}
