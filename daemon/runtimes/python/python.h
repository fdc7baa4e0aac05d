/* CPython: knows an interpreter by its file, and names the frames that BPF has read in it. */
#pragma once

#include "bpf/shared/python.h"
#include "daemon/runtimes/runtime.h"

/* If the file holds an interpreter, sets the binary's flags and, for a known one, its `runtime`. */
void python_identify(const struct elf_file *file, struct binary *binary);

/* Whether a file is of a version of Python that has -X perf. */
bool python_has_trampolines(const struct runtime_file *file);

/* Appends the frame of a WORD_CODE, unless it is no part of the program; false if it has no name.
 */
bool python_add_frames(const struct naming *naming, u64 word, id_list *frames);

/* The blob of a string in UTF-8, to be freed; NULL if there is none. */
char *python_decode_string(const struct blobs *blobs, u64 key);

/* The source line of an instruction, by a code object's table; 0 if it has none. */
u32 python_line(const struct python_code *code, struct cursor table, u32 instruction);

/* What a stack with Python frames uses a futex for. `use` is what the C library's frames say. */
enum wait_reason python_futex_use(const struct profile *profile, u32 stack, enum wait_reason use);
