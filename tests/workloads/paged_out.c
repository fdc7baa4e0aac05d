/* paged_out FILE: a thread sleeps, and the page that its stack pointer is in becomes one of the
 * file. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

static char *_Atomic deepest;

FRAME void *sleeper(void *unused)
{
	volatile char pad[3 * 65536];

	deepest = (char *)pad;
	for (;;)
		pause();
	return unused;
}

int main(int argc, char **argv)
{
	size_t page = getpagesize();
	int file = argc > 1 ? open(argv[1], O_RDONLY) : -1;

	check(file >= 0, "open");
	start_thread_at(sleeper, NULL);
	while (!deepest)
		usleep(1000);
	usleep(200000);
	check(mmap(deepest - (size_t)deepest % page - page, 2 * page, PROT_READ,
		   MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED,
	      "mmap");
	wait_for_test();
	return 0;
}
