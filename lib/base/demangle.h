/* Names as the programmer wrote them. */
#pragma once

#include "lib/base/base.h"

#define PLT_SUFFIX "@plt"

/*
 * A C++, Rust, D or Java name without its parameters or hash, or else a copy of `symbol`; to be
 * freed. It keeps the suffix of a PLT stub and of a compiler's clone, such as "._omp_fn.0".
 */
char *demangle(const char *symbol);

/* The same for a symbol that is known to be GNAT's: it may look just like one of C. */
char *demangle_ada(const char *symbol);

/* Whether a symbol begins like one that demangle() knows. */
bool is_mangled(const char *symbol);

/* The length of a mangled symbol without its suffix. */
size_t mangled_length(const char *symbol);

/* Where the hash of a symbol in Rust's legacy scheme begins, or NULL if it is none. */
const char *rust_legacy_hash(const char *symbol);

/* The length of a function's name, demangled or of C, without a clone's suffix. */
size_t length_without_clone(const char *name);
