/*
 * A JIT compiler at its least. Its code is at 0x10000000, and it runs that code for a while
 * for each line on stdin. The test writes the perf map.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "tests/workloads/machine.h"

static const uint32_t call_argument[] = CALL_ARGUMENT(16);

static void called_back(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
		;
}

int main(void)
{
	char line[16];
	void *code = mmap((void *)0x10000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, call_argument, sizeof(call_argument));
	__builtin___clear_cache(code, (char *)code + sizeof(call_argument));
	for (;;) {
		puts("ready");
		fflush(stdout);
		if (!fgets(line, sizeof(line), stdin))
			return 0;
		((void (*)(void (*)(void)))code)(called_back);
	}
}
