/* What the fuzzers of thprofctl's readers share. */
#pragma once

#include "lib/base/base.h"

/* Reads the bytes as "-i" would and, if that accepts them, runs an export or the tables. */
void exercise_input(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
