/* Names as the programmer wrote them. */
#pragma once

#define PLT_SUFFIX "@plt"

/*
 * A C++ or Rust name without its parameters or hash, or else a copy of `symbol`; to be freed.
 * A PLT stub keeps its suffix.
 */
char *demangle(const char *symbol);
