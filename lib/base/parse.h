/* Numbers and durations as people type them. Each returns 0, -EINVAL or -ERANGE. */
#pragma once

#include "lib/base/base.h"

/* A whole decimal number from `min` to `max`. */
int parse_number(const char *text, u64 min, u64 max, u64 *value);

/* Seconds ("10", "0.5"), or a run of numbers with units ("500ms", "2 min", "1h30m"). */
int parse_duration(const char *text, u64 *ns);

/* Bytes ("4096"), or a number of K, M, G or T ("1.5G", "512 MiB"), all powers of 1024. */
int parse_size(const char *text, u64 *bytes);
