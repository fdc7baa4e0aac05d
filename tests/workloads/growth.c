/*
 * Makes resident memory grow in known ways: growth WAY MIB... does each in turn, in a function of
 * that name. For each it prints the way and the bytes by which smaps_rollup has grown.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WAY __attribute__((noipa)) static void
#define MIB (1UL << 20)
#define HUGE_PAGE (2 * MIB)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define CROWD 4

static size_t page;

static void fail(const char *what)
{
	perror(what);
	exit(1);
}

static long resident(void)
{
	static char text[4096];
	int fd = open("/proc/self/smaps_rollup", O_RDONLY);

	if (read(fd, text, sizeof(text) - 1) <= 0)
		fail("smaps_rollup");
	close(fd);
	return 1024 * (atol(strchr(strstr(text, "Rss:"), ' ')) +
		       atol(strchr(strstr(text, "Private_Hugetlb:"), ' ')));
}

static char *map(size_t size, int flags, int fd)
{
	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (start == MAP_FAILED)
		fail("mmap");
	madvise(start, size, MADV_NOHUGEPAGE);
	return start;
}

static inline __attribute__((always_inline)) void touch(volatile char *start, size_t size)
{
	for (size_t at = 0; at < size; at += page)
		start[at] = 1;
}

static inline __attribute__((always_inline)) void look_at(volatile char *start, size_t size)
{
	for (size_t at = 0; at < size; at += page)
		(void)start[at];
}

static int filled_file(size_t size)
{
	static char block[1 << 16];
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);

	for (size_t at = 0; at < size; at += sizeof(block))
		if (write(fd, block, sizeof(block)) < 0)
			fail("write");
	return fd;
}

WAY small_pages(size_t size)
{
	touch(map(size, PRIVATE, -1), size);
}

WAY huge_pages(size_t size)
{
	char *start = map(size + HUGE_PAGE, PRIVATE, -1);

	start += -(size_t)start % HUGE_PAGE;
	madvise(start, size, MADV_HUGEPAGE);
	touch(start, size);
}

WAY hugetlb_pages(size_t size)
{
	touch(map(size, PRIVATE | MAP_HUGETLB, -1), size);
}

WAY zero_page(size_t size)
{
	look_at(map(size, PRIVATE, -1), size);
}

WAY shared_pages(size_t size)
{
	touch(map(size, MAP_SHARED | MAP_ANONYMOUS, -1), size);
}

WAY file_pages(size_t size)
{
	look_at(map(size, MAP_SHARED, filled_file(size)), size);
}

WAY copied_file_pages(size_t size)
{
	char *start = map(size, MAP_PRIVATE, filled_file(size));

	look_at(start, size);
	touch(start, size);
}

WAY system_call(size_t size)
{
	if (read(open("/dev/zero", O_RDONLY), map(size, PRIVATE, -1), size) < 0)
		fail("read");
}

WAY populated(size_t size)
{
	map(size, PRIVATE | MAP_POPULATE, -1);
}

WAY locked(size_t size)
{
	if (mlock(map(size, PRIVATE, -1), size) < 0)
		fail("mlock");
}

WAY freed(size_t size)
{
	for (size_t done = 0; done < size; done += MIB) {
		char *start = map(MIB, PRIVATE, -1);

		touch(start, MIB);
		munmap(start, MIB);
	}
}

WAY one_of_four(char *start)
{
	touch(start, page);
}

WAY three_of_four(char *start)
{
	touch(start, 3 * page);
}

WAY in_turns(size_t size)
{
	char *start = map(size, PRIVATE, -1);

	for (size_t at = 0; at < size; at += 4 * page) {
		one_of_four(start + at);
		three_of_four(start + at + page);
	}
}

WAY copy_on_write(char *start, size_t size)
{
	touch(start, size);
}

WAY forked(size_t size)
{
	char *start = map(size, PRIVATE, -1);

	touch(start, size);
	if (!fork()) {
		copy_on_write(start, size);
		_exit(0);
	}
	wait(NULL);
}

static void *grow_much(void *size)
{
	prctl(PR_SET_NAME, "much");
	touch(map((size_t)size, PRIVATE, -1), (size_t)size);
	return NULL;
}

static void *grow_little(void *unused)
{
	prctl(PR_SET_NAME, "little");
	touch(map(24 * page, PRIVATE, -1), 24 * page);
	return unused;
}

WAY crowd(size_t size)
{
	pthread_t threads[CROWD + 1];

	for (int i = 0; i <= CROWD; i++)
		pthread_create(&threads[i], NULL, i < CROWD ? grow_much : grow_little,
			       (void *)(size / CROWD));
	for (int i = 0; i <= CROWD; i++)
		pthread_join(threads[i], NULL);
}

/* Not ways to grow: this one waits for a line, and the next times a loop that only faults. */
WAY await_line(size_t size)
{
	char byte;

	if (read(STDIN_FILENO, &byte, 1) < 0)
		fail("read");
	(void)size;
}

WAY timed(size_t size)
{
	const size_t round = 64 * MIB;
	double ns = 0;

	for (size_t done = 0; done < size; done += round) {
		char *start = map(round, PRIVATE, -1);
		struct timespec from, until;

		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
		touch(start, round);
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &until);
		ns += 1e9 * (double)(until.tv_sec - from.tv_sec) +
		      (double)(until.tv_nsec - from.tv_nsec);
		munmap(start, round);
	}
	printf("ns_per_fault %.1f\n", ns / (double)(size / page));
}

#define ROW(way)                                                                                   \
	{                                                                                          \
#way, way                                                                          \
	}

static const struct {
	const char *name;
	void (*run)(size_t size);
} ways[] = {
	ROW(small_pages),
	ROW(huge_pages),
	ROW(hugetlb_pages),
	ROW(zero_page),
	ROW(shared_pages),
	ROW(file_pages),
	ROW(copied_file_pages),
	ROW(system_call),
	ROW(populated),
	ROW(locked),
	ROW(freed),
	ROW(in_turns),
	ROW(forked),
	ROW(crowd),
	ROW(await_line),
	ROW(timed),
};

int main(int argc, char **argv)
{
	page = getpagesize();
	setvbuf(stdout, NULL, _IOLBF, 0);
	resident();
	for (int i = 1; i + 1 < argc; i += 2) {
		for (size_t way = 0; way < sizeof(ways) / sizeof(*ways); way++) {
			if (strcmp(argv[i], ways[way].name) != 0)
				continue;

			long before = resident();

			ways[way].run(atol(argv[i + 1]) * MIB);
			printf("%s %ld\n", argv[i], resident() - before);
		}
	}
	printf("all %ld\n", resident());
	return 0;
}
