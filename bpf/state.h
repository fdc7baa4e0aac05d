/* The settings, variables and maps that all programs share. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/kernel.h"
#include "bpf/shared/events.h"

/* Set between open and load. */
const volatile bool always_copy, keeps_history;
const volatile __u64 hash_seed;
const volatile __u64 ring_size;
const volatile __u32 max_kernel_frames;
const volatile __u32 page_shift;
const volatile __u32 refused_runtimes; /* a bit for each id; the verifier skips their code */

/*
 * The worker maps all other global variables writable. Any that holds a kernel pointer, or steers
 * a read of kernel memory, needs this.
 */
#define PRIVATE SEC(".data.private")

/* The daemon's PID namespace, as the program `introduce` found it. */
__u32 namespace_level PRIVATE;
__u64 namespace_address PRIVATE;

struct session_state sessions[MAX_SESSIONS];
__u32 session_slots_used; /* one more than the highest slot in use */
__u32 scanned_session;	  /* whose threads the thread scan lists; 0 for all */

/* These spare each exit the look-ups in maps that are empty. */
__u32 unfreed_threads; /* the entries of `targets` under session 0 */
__u32 has_met_jvm;

__u32 wall_sessions[MAX_WALL_SESSIONS];
struct inspection inspection;
struct sweep_state sweep_state;
struct memory_state memory;
struct hotspot_request hotspot_requests[JVM_READER_LANES];

__u64 stack_map[STACK_SLOTS];
__u64 blob_map[BLOB_EPOCH + 1];
__u64 cgroup_map[CGROUP_SLOTS];
__u64 title_map[TITLE_SLOTS];

__u32 files_seen;
__u32 files_changed; /* how often the daemon has changed the map of files */
__u32 files_full;    /* cleared by the daemon when it has made room */

struct kernel_name_query kernel_name_query;
struct file_key_query file_key_query PRIVATE;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* Preallocated: one sample may add hundreds, more than the kernel's allocator has at hand. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_FILES);
	__type(key, struct file_key);
	__type(value, struct file_state);
} files SEC(".maps");

struct arena {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union unwind_cell));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_ARENAS);
	__type(key, __u32);
	__array(values, struct arena);
} arenas SEC(".maps");

/* Under session 0 it holds the tid of each reported thread, from its exit until it is freed. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, struct target_key);
	__type(value, __u32);
} targets SEC(".maps");
