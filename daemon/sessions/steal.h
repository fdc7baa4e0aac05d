/* The time that the hypervisor and interrupts take from CPUs, which threads are not charged for. */
#pragma once

#include "lib/base/alloc.h"

struct steal {
	u64 steal_ns, interrupt_ns;
	u64 busy_ns; /* those two, and the time of threads */
};

/* The totals of each CPU at the last reading; all zero is none yet. */
struct steal_meter {
	VECTOR(struct steal) cpus;
};

/* Opens /proc/stat, which the worker cannot do once it is under seccomp; -1 if that fails. */
int steal_open(void);

/* For each figure, the most that any one CPU has had since the last reading. */
struct steal steal_read(struct steal_meter *meter, int fd, int cpus);

/* Frees what it holds. */
void steal_release(struct steal_meter *meter);
