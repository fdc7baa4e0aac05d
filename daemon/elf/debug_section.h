/* The sections of DWARF, which may be compressed. */
#pragma once

#include "lib/elf/elf_file.h"

#define DEBUG_FRAME ".debug_frame"
#define DEBUG_INFO ".debug_info"

/* The section with this name, or with GNU's older name for it when compressed; or NULL. */
const struct elf_section *debug_section(const struct elf_file *file, const char *name);

/* Replaces the buffer's bytes with those of the section, decompressed; false if it cannot. */
bool debug_section_read(const struct elf_file *file, const char *name, struct buffer *bytes);
