/* The maps, the settings and the working memory of the programs. */
#pragma once

#include "bpf/arch/arch.h"
#include "bpf/kernel.h"
#include "bpf/runtimes/state.h"
#include "bpf/shared/events.h"

/* Set between open and load. */
const volatile bool always_copy;
const volatile __u64 hash_seed;
const volatile __u64 ring_size;
const volatile __u32 max_kernel_frames;
const volatile __u32 page_shift;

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
__u32 census_session;	  /* whose threads the census lists; 0 for all */

__u32 wall_sessions[MAX_WALL_SESSIONS];
struct inspection inspection;

__u64 stack_map[STACK_SLOTS];
__u64 cgroup_map[CGROUP_SLOTS];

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

#define MAPLE_NODE_WORDS 32
#define MAX_VMA_SIZE 256

/* The result of a search in an address space, and the tree node that it ended in. */
struct vma_search {
	__u64 mm;
	__u64 node[MAPLE_NODE_WORDS];
	__u64 node_first, node_last;
	__u64 first, last; /* the mapping, or the gap, around the address */
	__u64 flags, page_offset, file;
	__u8 vma[MAX_VMA_SIZE];
};

struct code {
	struct mapping mapping;
	struct file_state file;
	__u64 inode, ctime_ns; /* both 0 without a file */
};

#define WINDOW_SIZE 1024

/* A piece of the user's stack. */
struct stack_window {
	__u64 start;
	__u64 reach; /* the words that it holds begin less than this far from its start */
	__u8 bytes[WINDOW_SIZE];
};

struct path_walk {
	__u64 dentry, mount, root_dentry, root_mount;
};

struct stack_copy {
	struct copy_id id;
	__u64 address, end;
	__u32 pages;
};

/* All of one walk: too much for BPF's 512 bytes of stack. What every walk touches comes first. */
struct unwinder {
	struct unwind_state state;
	__u64 task;
	struct saved_registers saved;
	struct mapping mapping; /* that the walk is in */
	__u32 entry;		/* its number in the space */
	__u32 entered;		/* a bit for each of those that this walk has been in */
	__u32 only_frame;	/* why the walk is to end after one frame, or 0 */
	struct stack_window window;
	struct copy_sample_event event;
	struct vma_search search;
	struct runtime_walk runtime;
	struct code found;
	struct path_walk path;
	struct stack_copy copy;
	struct file_event file;
	struct stack_event stack;
};

/* Programs that can interrupt each other on a CPU each have an unwinder of their own. */
enum context {
	CONTEXT_SAMPLE, /* all that run with interrupts off */
	CONTEXT_QUERY,
	PER_CPU_CONTEXTS,
	CONTEXT_INSPECT = PER_CPU_CONTEXTS,
	CONTEXTS,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, PER_CPU_CONTEXTS);
	__type(key, __u32);
	__type(value, struct unwinder);
} unwinders SEC(".maps");

INLINE struct unwinder *own_unwinder(__u32 context)
{
	return bpf_map_lookup_elem(&unwinders, &context);
}

/* A wake-up is an interrupt. Once the daemon is behind, one for this many bytes is enough. */
#define WAKE_UP_STEP 32768

INLINE bool is_time_to_wake(__u64 size)
{
	/* Rounded, as the ring does. A plain sum would make 6.12 forget the bounds of `size`. */
	__u64 added = (size + BPF_RINGBUF_HDR_SZ + 7) & ~7ULL;
	__u64 unread = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + added;

	return unread > ring_size / 4 && unread % WAKE_UP_STEP < added;
}

/* Sends an event. The daemon reads on a timer, and is woken only if `urgent` or falling behind. */
INLINE bool send_event(void *event, __u64 size, bool urgent)
{
	bool wake = urgent || is_time_to_wake(size);

	return bpf_ringbuf_output(&ring, event, size,
				  wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP) == 0;
}

INLINE bool send_sample(struct sample_event *sample)
{
	if (sample->wall.weight_ns)
		return send_event(sample, sizeof(*sample), false);
	return send_event(sample, offsetof(struct sample_event, wall), false);
}

/* Counts a sample as taken and, unless it was sent, as lost. */
INLINE void count_sample(const struct sample_event *sample, bool sent)
{
	struct session_state *session = &sessions[sample->session % MAX_SESSIONS];
	__u32 state = sample->wall.state % (SAMPLE_UNKNOWN + 1);

	if (sample->wall.weight_ns)
		__sync_fetch_and_add(&session->taken_ns[state], sample->wall.weight_ns);
	__sync_fetch_and_add(&session->taken, 1);
	if (sent)
		return;
	__sync_fetch_and_add(&session->ring_full_ns[state], sample->wall.weight_ns);
	__sync_fetch_and_add(&session->ring_full, 1);
}

/* Defines a bpf_loop() callback that calls `step` with the unwinder until it returns non-zero. */
#define DEFINE_LOOP(step)                                                                          \
	static long step##_loop(__u32 index __attribute__((unused)), struct unwinder **unwinder)   \
	{                                                                                          \
		return stop_loop_if(step(*unwinder));                                              \
	}

#define LOOP(step, times, unwinder)                                                                \
	({                                                                                         \
		struct unwinder *context_ = (unwinder);                                            \
		bpf_loop(times, step##_loop, &context_, 0);                                        \
	})
