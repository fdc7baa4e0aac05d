/* Names as the programmer wrote them. */
#pragma once

/*
 * A C++ or Rust name without its parameters or hash, or else a copy of `symbol`; to be freed.
 * A PLT stub keeps its suffix.
 */
char *demangle(const char *symbol);
