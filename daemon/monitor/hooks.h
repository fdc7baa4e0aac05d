/* Attaches the programs that only some recordings need. Each stays until its descriptor is closed.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/monitor/kernel.h"

/* The event by which the scheduler's hook interrupts its CPU; a descriptor or a negative errno. */
int open_self_ipi(const struct kernel *kernel, u32 cpu);

/* Whether the rss_stat tracepoint alone would miss some growth, or tell of it late. */
bool needs_fault_events(void);

/* A program at the end of a CPU's page faults; a descriptor, or -ENOENT if none is needed. */
int open_fault_event(int program, const struct fault_request *request);

/* The counting program on a function of an open file, in one process; the same results. */
int open_probe(int program, const struct probe_request *request, int file);

/* The same on several functions at once, for a process whose main thread lives; the same results.
 */
int open_probes(int program, const struct probes_request *request, int file);

/* The attach type of such links, which Debian 12's headers lack. */
#define ATTACH_UPROBE_MULTI 48

/* Tries whether the kernel has them. Its first ones, which saw only a main thread, do not count. */
bool has_multiple_probes(void);

/* The link of the iterator that answers questions about the JVM in one process. */
int open_jvm_reader(const struct kernel *kernel, u32 pid);
