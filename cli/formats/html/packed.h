/* A stream whose bytes arrive in another one, deflated and in base64: text that HTML cannot
 * misread. */
#pragma once

#include "lib/base/base.h"

/* Closing it writes the end, and leaves `out` open. Errors show on `out`. */
FILE *packed_open(FILE *out);
