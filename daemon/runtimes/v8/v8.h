/* Node.js: recognises the file with V8, and names the frames that BPF has found. */
#pragma once

#include "daemon/runtimes/runtime.h"

/* For its row in the table of runtimes. */
void v8_identify(const struct elf_file *file, struct binary *binary);
bool v8_add_frames(const struct naming *naming, u64 word, id_list *frames);
