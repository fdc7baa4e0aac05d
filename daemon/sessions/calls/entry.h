/* Reads a function's machine code to find the instruction that each call passes exactly once. */
#pragma once

#include "lib/base/buffer.h"

/* That instruction's offset in the function; false if it starts with a loop, and so has none. */
bool entry_find(const struct buffer *code, bool is_go, u64 *offset);

/*
 * Where a Go function leads that only passes its call on, as an offset from its start; 0 if it is
 * no such wrapper.
 */
s64 entry_wrapped(const struct buffer *code);
