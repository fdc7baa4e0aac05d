/* A perf map gives the same names whether it is read at once or as it is being written. */
#include <string.h>

#include "daemon/runtimes/perf_map/table.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(perf_table_release) struct perf_table whole = {}, pieces = {};

	perf_table_feed(&whole, data, size);
	for (size_t at = 0; at < size; at += 7)
		perf_table_feed(&pieces, data + at, MIN(size - at, 7));
	for (u64 address = 1; address; address <<= 1) {
		const char *a = perf_table_find(&whole, address),
			   *b = perf_table_find(&pieces, address);

		if (strcmp(a ?: "", b ?: "") != 0)
			abort();
	}
	return 0;
}
