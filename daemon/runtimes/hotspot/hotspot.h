/* The JVM's row in the table of runtimes. */
#pragma once

#include "daemon/runtimes/runtime.h"

/* Recognises libjvm by its exported tables, and any other JVM as one whose frames cannot be read.
 */
void hotspot_identify(const struct elf_file *file, struct binary *binary);

/* Appends the frames of a word, the outermost first; false if they have no names for now. */
bool hotspot_add_frames(const struct naming *naming, u64 word, id_list *frames);

/* The thread's name in a blob, to be freed; NULL if there is none. */
char *hotspot_decode_name(const struct blobs *blobs, u64 key);

/* What a stack with Java frames uses a futex for. `use` is what the C library's frames say. */
enum wait_reason hotspot_futex_use(const struct profile *profile, u32 stack, enum wait_reason use);
