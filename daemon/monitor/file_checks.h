/* What a file must be before the monitor hands it to the worker, or puts a probe into it. */
#pragma once

#include "lib/base/base.h"

/*
 * Takes over a descriptor of O_PATH, or a negative number, and opens its file for reading if that
 * is a regular file and no interface of the kernel's. Returns a descriptor or a negative errno.
 */
int open_if_regular(int found);

/* The same if it is also an ELF file, and no core dump; -ENOEXEC if it is another regular file. */
int open_if_binary(int found);

/* Whether an open file is such an ELF file. */
bool is_binary(int fd);

/* Whether it is one, and all the offsets lie in its executable segments. */
bool is_code_at(int fd, const u64 *offsets, size_t count);
