/* The BPF object: the monitor loads it, and the worker inherits some handles of it. */
#pragma once

#include "bpf/shared/events.h"
#include "daemon/base/config.h"
#include "daemon/ipc/bpf_handles.h"
#include "lib/base/alloc.h"

struct kernel {
	struct thprof_bpf *object;
	int cpus; /* possible ones, online or not */
	size_t ring_size;

	struct bpf_handles worker;
	/* Descriptors of the maps and programs that only the monitor has. */
	int arenas, ancestors, self_ipis;
	int sampler, key_program, jvm_reader;
	struct thprof_bpf **late_objects; /* by enum program_set; see late_programs.h */
	struct file_key_query *key_query;
};

/* Loads the programs and attaches those that are always on; logs why it cannot, and returns NULL.
 */
struct kernel *kernel_load(const struct config *config);

/* Unloads them, or does nothing for NULL. */
void kernel_free(struct kernel *kernel);
DEFINE_CLEANUP(struct kernel, kernel_free)

/* The key by which BPF knows an open file; 0 or a negative errno. For one thread at a time. */
int kernel_file_key(const struct kernel *kernel, int fd, struct file_key *key);
