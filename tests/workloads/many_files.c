/* many_files COUNT: maps that many different files as code, and computes in a few of them. */
#include <sys/mman.h>

#include "tests/workloads/workload.h"

#define CODE_SIZE 64
#define BATCH 500
#define BATCH_MS 15

FRAME void spinner(long turns)
{
	spin(turns);
}

static void (*map_new_file(void))(long)
{
	int fd = memfd_create("code", 0);

	check(write(fd, (const void *)spinner, CODE_SIZE) == CODE_SIZE, "write");

	void *code = mmap(NULL, CODE_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	check(code != MAP_FAILED, "mmap");
	close(fd);
	return code;
}

/* A sample in a file that has not been read lists the process's files, if they are few enough. */
int main(int argc, char **argv)
{
	wait_for_test();
	for (long left = argc > 1 ? number(argv[1]) : 0; left > 0; left -= BATCH) {
		void (*files[BATCH])(long);

		for (int i = 0; i < BATCH; i++)
			files[i] = map_new_file();
		FOR_MS (BATCH_MS)
			files[0](100000);
		for (int i = 0; i < BATCH; i++)
			munmap((void *)files[i], CODE_SIZE);
	}
	return 0;
}
