/* Writes JSON as it goes. jansson would hold a whole document in memory, and only valid UTF-8. */
#pragma once

#include "lib/base/base.h"

/* Writes a string. Invalid bytes become U+FFFD, and what a terminal would act on is escaped. */
void json_put_string(FILE *out, const char *text);

/* Writes `"key": "text"` and, if the text is not valid UTF-8, also its bytes as "key_hex". */
void json_put_text(FILE *out, const char *key, const char *text);
