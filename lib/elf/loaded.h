/* An ELF file as the loader sees it: by its segments and addresses, whatever its sections say. */
#pragma once

#include "lib/elf/elf_file.h"

/* The first segment of a type, or NULL. */
const GElf_Phdr *loaded_segment(const struct elf_file *file, u32 type);

/* The part of the file from an address to the end of its segment; empty if it is in none. */
struct elf_range loaded_range(const struct elf_file *file, u64 address);

/* As elf_file_read(), from an address, and with the pointers that the loader fills in. */
bool loaded_read(const struct elf_file *file, u64 address, u64 size, struct buffer *bytes);

/* Reads what the file itself has for the memory at an address, with no relocation applied. */
bool loaded_read_initial(const struct elf_file *file, u64 address, u64 size, struct buffer *bytes);

/* The same for one word; 0 if the file has none there. */
u64 loaded_initial_word(const struct elf_file *file, u64 address);

/* Finds the address of the first word in writable data, above `after`, that points to `target`. */
u64 loaded_find_pointer(const struct elf_file *file, u64 target, u64 after);

/*
 * The slot of the GOT through which a library uses its variable at `address`, or 0. Only the slot
 * tells where the variable is: a program that uses it too may have a copy relocation for it.
 */
u64 loaded_find_got_slot(const struct elf_file *file, u64 address);

/*
 * Adds sections for the symbols and relocations that PT_DYNAMIC describes. Returns that of the
 * PLT's relocations, or NULL.
 */
const struct elf_section *loaded_add_sections(struct elf_file *file);
