/* Names the files that people are likely to try, and that thprof does not read. */
#pragma once

#include "lib/base/base.h"

/* How much of a file's start tells what it is. */
#define FOREIGN_HEAD_SIZE (16 * KIB)

/* What a file that begins so is, and the way out; to be freed. NULL if it is none that is known. */
char *foreign_file_explain(const void *head, size_t size);
