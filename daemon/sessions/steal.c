#include "daemon/sessions/steal.h"

#include <fcntl.h>
#include <string.h>

#define MAX_LINE_SIZE 256

enum column {
	COLUMN_CPU,
	COLUMN_USER,
	COLUMN_NICE,
	COLUMN_SYSTEM,
	COLUMN_IDLE,
	COLUMN_IOWAIT,
	COLUMN_IRQ,
	COLUMN_SOFTIRQ,
	COLUMN_STEAL,
	COLUMNS,
};

int steal_open(void)
{
	return open("/proc/stat", O_RDONLY | O_CLOEXEC);
}

static void update(u64 *total, u64 ticks, u64 *most)
{
	u64 ns = ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));

	if (ns > *total)
		*most = MAX(*most, ns - *total);
	*total = ns;
}

struct steal steal_read(struct steal_meter *meter, int fd, int cpus)
{
	size_t size = (size_t)(cpus + 1) * MAX_LINE_SIZE;
	AUTO_FREE char *text = xcalloc(size + 1, 1);
	bool is_first = !meter->cpus.count;
	struct steal most = {};

	if (pread(fd, text, size, 0) < 0)
		return most;
	while (meter->cpus.count < (size_t)cpus)
		VECTOR_PUSH(&meter->cpus, (struct steal){});
	for (char *at = text; (at = strstr(at, "\ncpu"));) {
		u64 row[COLUMNS];

		at += strlen("\ncpu");
		for (int i = 0; i < COLUMNS; i++)
			row[i] = strtoull(at, &at, 10);
		if (row[COLUMN_CPU] >= meter->cpus.count)
			continue;

		struct steal *total = &meter->cpus.items[row[COLUMN_CPU]];

		update(&total->steal_ns, row[COLUMN_STEAL], &most.steal_ns);
		update(&total->interrupt_ns, row[COLUMN_IRQ] + row[COLUMN_SOFTIRQ],
		       &most.interrupt_ns);
		update(&total->busy_ns,
		       row[COLUMN_USER] + row[COLUMN_NICE] + row[COLUMN_SYSTEM] + row[COLUMN_IRQ] +
			       row[COLUMN_SOFTIRQ] + row[COLUMN_STEAL],
		       &most.busy_ns);
	}
	return is_first ? (struct steal){} : most;
}

void steal_release(struct steal_meter *meter)
{
	free(meter->cpus.items);
}
