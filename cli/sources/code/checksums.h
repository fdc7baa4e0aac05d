/* The MD5 that DWARF 5 may have of each source file. libdw does not give it. */
#pragma once

#include "lib/base/cursor.h"

#define MD5_SIZE 16

/* `table` begins with a unit's part of .debug_line. Returns the MD5 of one of its files, or NULL.
 */
const u8 *line_table_md5(struct cursor table, u64 file_index);
