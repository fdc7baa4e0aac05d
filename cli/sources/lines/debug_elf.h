/* An ELF file that may hold DWARF: what identifies it, and its sections made fit for libdw. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"

struct debug_elf {
	int fd;
	Elf *elf;
	Dwarf *dwarf;		 /* once it is read */
	VECTOR(void *) inflated; /* the contents of sections that libelf cannot decompress */
};

/* What a file says of the one that has the DWARF which it shares with others, as dwz makes it. */
struct shared_link {
	const char *path;
	char *id; /* in hex, to be freed */
};

/* Takes over `fd`. Returns NULL, with the reason, if it is no ELF file or is cut short. */
struct debug_elf *debug_elf_open(int fd, struct error *error);

/* Closes a file, or NULL. */
void debug_elf_free(struct debug_elf *file);
DEFINE_CLEANUP(struct debug_elf, debug_elf_free)

/* Its GNU build id or else, as a shared file, its checksum; in hex, to be freed. It may be empty.
 */
char *debug_elf_id(struct debug_elf *file);

/* The build id that Go's linker has given it, to be freed. It may be empty. */
char *debug_elf_go_id(struct debug_elf *file);

/* Sets `dwarf`. Returns 0, -ENODATA if it has none, or another negative errno with the reason. */
int debug_elf_read(struct debug_elf *file, bool is_shared, struct error *error);

/* False if the DWARF that has been read needs no other file. */
bool debug_elf_shared_link(struct debug_elf *file, struct shared_link *link);
