/* Tells a program's own functions from those of the libraries that every program waits in. */
#pragma once

#include "lib/profile/profile.h"

/*
 * Whether a function is the kernel's, a marker, or part of the C library, of a language's standard
 * library or of an interpreter. A statically linked library is known by its names.
 */
bool function_is_library(const struct profile *profile, u32 function);

/*
 * Whether a function has a script's source, unlike one that is built into the interpreter, such as
 * PHP's fgets(), and is more than a way to wait.
 */
bool function_is_scripted(const struct profile *profile, u32 function);

/* Whether a script's function came with the language or with a package, to judge by its path. */
bool function_is_installed(const struct profile *profile, u32 function);

/* The innermost part of a stack that ends in a function of the program, or 0. */
u32 stack_without_library(const struct profile *profile, u32 stack);
