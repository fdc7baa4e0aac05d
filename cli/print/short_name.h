/* Shortens a function's name for a picture, as cli/formats/html/page/names.js does in a browser. */
#pragma once

#include "lib/base/base.h"

/*
 * The most of a printable name that fits into `width` columns, to be freed. What says least goes
 * first, then its scopes from the outermost on, and only then the end of the function's own name.
 */
char *short_name(const char *name, size_t width);
