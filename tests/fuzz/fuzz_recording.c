/* Whole recordings: the header, the chunk reader and decompression. */
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	exercise_input(data, size);
	return 0;
}
