/* Folded text in any encoding, and whatever else the first bytes make of it. */
#include "tests/fuzz/views.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	exercise_input(data, size);
	return 0;
}
