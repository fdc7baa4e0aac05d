/* Gives stacks to the functions of the program, and not to the libraries that it waits in. */
#pragma once

#include "lib/profile/library.h"

/* For each stack the innermost part that ends in a function of the program, or 0; to be freed. */
u32 *stacks_without_library(const struct profile *profile);

/* stack_owners(), but a wait belongs to the last function outside the C library. */
u32 *stack_owners_in_program(const struct profile *profile);
