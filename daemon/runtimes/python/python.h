/* CPython: knows an interpreter by its file, and names the frames that BPF has read in it. */
#pragma once

#include "bpf/shared/python.h"
#include "daemon/elf/binary.h"
#include "daemon/runtimes/blobs.h"
#include "lib/profile/profile.h"

/* If the file holds an interpreter, sets the binary's flags and, for a known one, its `runtime`. */
void python_identify(const struct elf_file *file, struct binary *binary);

/* The profile's frame for a WORD_CODE; 0 for one that is no part of the program. */
u32 python_add_frame(struct profile *profile, const struct blobs *blobs, u64 word);

/* The profile's string for the blob of a Python string; 0 if there is none. */
u32 python_add_string(struct profile *profile, const struct blobs *blobs, u64 key);

/* The source line of an instruction, by a code object's table; 0 if it has none. */
u32 python_line(const struct python_code *code, struct cursor table, u32 instruction);

/* Whether a function takes a lock only to wait for a condition, a queue or a thread. */
bool python_waits_for_condition(const struct profile *profile,
				const struct profile_function *function);
