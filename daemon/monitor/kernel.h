/* The BPF object: the monitor loads it, and the worker inherits these ways to reach it. */
#pragma once

#include "bpf/shared/events.h"
#include "daemon/base/config.h"
#include "lib/base/alloc.h"

#define WALL_HOOKS 7

struct hook {
	int program;
	const char *tracepoint; /* NULL if the program was loaded for one */
};

struct kernel {
	struct thprof_bpf *object;
	int cpus; /* possible ones, online or not */
	size_t ring_size;

	/* Of maps, programs and links. The worker has only those of kernel_list_worker_fds(). */
	int ring, files, arenas, targets, ancestors;
	int sampler, name_program, key_program;
	int census, inspector;
	int doorbells, call_counts, renamed_call_counts, call_counter;
	int multiple_call_counter; /* negative on older kernels */
	struct hook wall_hooks[WALL_HOOKS];
	struct error wall_failure; /* why those and the inspector are not loaded, or empty */

	/* The programs' global variables, in shared memory. */
	struct session_state *sessions;
	u32 *session_slots_used, *census_session, *files_full, *files_changed;
	u64 *stack_map, *blob_map, *cgroup_map;
	u32 *wall_sessions;
	struct inspection *inspection;
	struct kernel_name_query *name_query;
	struct file_key_query *key_query; /* only in the monitor */
};

/* Loads the programs and attaches those that are always on; logs why it cannot, and returns NULL.
 */
struct kernel *kernel_load(const struct config *config);

/* Unloads them, or does nothing for NULL. */
void kernel_free(struct kernel *kernel);
DEFINE_CLEANUP(struct kernel, kernel_free)

typedef VECTOR(int) fd_list;

/* Adds the descriptors that the worker may keep. */
void kernel_list_worker_fds(const struct kernel *kernel, fd_list *fds);

/* Runs one of the query programs; returns its result, or a negative errno. */
int kernel_run(int program);

/* The key by which BPF knows an open file; 0 or a negative errno. For one thread at a time. */
int kernel_file_key(const struct kernel *kernel, int fd, struct file_key *key);
