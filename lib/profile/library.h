/* Tells a program's own functions from those of the libraries that every program waits in. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Whether a function is the kernel's, a marker, or part of the C library, of a language's standard
 * library or of an interpreter. A statically linked library is known by its names.
 */
bool function_is_library(const struct profile *profile, u32 function);

/* The innermost part of a stack that ends in a function of the program, or 0. */
u32 stack_without_library(const struct profile *profile, u32 stack);
