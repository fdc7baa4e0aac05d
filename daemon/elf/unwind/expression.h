/* Reduces a DWARF expression to a form that a rule can hold, by running it on unknowns. */
#pragma once

#include "lib/base/cursor.h"

#define TERM_NONE (-1)
#define TERM_CFA (-2)

/* base + offset + scale * index; or, if `indirect`, the word at that address + addend. */
struct term {
	int base, index; /* a register's number, TERM_NONE, or for the base TERM_CFA */
	u64 offset, scale, addend;
	bool indirect;
};

/*
 * Reduces an expression for the code at `pc`, setting *used_pc if the result depends on it, as in
 * a PLT. A register's expression starts with the cfa on its stack. False if it has no such form.
 */
bool expression_reduce(struct cursor expression, u64 pc, bool starts_with_cfa, struct term *result,
		       bool *used_pc);
