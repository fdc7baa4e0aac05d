#pragma once
/*
 * The worker's handles of the BPF objects that the monitor has loaded, in a group for each user.
 * An int is the descriptor of a map, program or link. A pointer leads to one of the programs'
 * global variables, which are in shared memory.
 */

#include "bpf/shared/events.h"
#include "lib/base/alloc.h"

#define WALL_HOOKS 7
#define MEMORY_HOOKS 1

struct ring_handles {
	int map;
	size_t size;
	u64 *stack_map;
};

struct module_handles {
	int files;
	u32 *files_full, *files_changed;
	u64 *blob_map;
	struct hotspot_request *hotspot_requests;
};

struct kallsyms_handles {
	int program;
	struct kernel_name_query *query;
};

struct thread_scan_handles {
	int iterator;
	u32 *session;
};

struct session_handles {
	struct session_state *states; /* MAX_SESSIONS of them */
	u32 *slots_used;
	u64 *cgroup_map, *title_map;
};

struct target_handles {
	int map;
	struct session_state *sessions;
	struct thread_scan_handles scan;
};

struct wall_handles {
	struct inspection *inspection;
	u32 *wall_sessions;
	struct session_state *sessions;
};

struct call_handles {
	int counts, renamed_counts;
	struct session_state *sessions;
	struct thread_scan_handles scan;
};

struct bpf_handles {
	int cpus; /* possible ones, online or not */
	struct ring_handles ring;
	struct module_handles modules;
	struct kallsyms_handles kallsyms;
	struct thread_scan_handles scan;
	struct session_handles sessions;
	struct target_handles targets;
	struct wall_handles wall;
	struct sweep_state *sweep;
	struct memory_state *memory;
	struct call_handles calls;
};

typedef VECTOR(int) fd_list;

/* Appends the descriptors among the handles. The worker closes all other BPF descriptors. */
void bpf_handles_list_fds(const struct bpf_handles *handles, fd_list *fds);

/* Runs one of the query programs; returns its result, or a negative errno. */
int run_bpf_program(int program);
