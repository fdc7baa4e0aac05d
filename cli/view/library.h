/* Tells a program's own functions from those of the libraries that every program waits in. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Whether a function is the kernel's, a marker, or part of the C library, of a language's standard
 * library or of an interpreter. A statically linked library is known by its names.
 */
bool function_is_library(const struct profile *profile, u32 function);

/* For each stack the innermost part that ends in a function of the program, or 0; to be freed. */
u32 *stacks_without_library(const struct profile *profile);

/* stack_owners(), but a wait belongs to the last function outside the C library. */
u32 *stack_owners_in_program(const struct profile *profile);
