/* What BPF and the daemon tell each other: ring buffer events, and the values of maps. */
#pragma once

#include "bpf/shared/hotspot.h"
#include "bpf/shared/runtimes.h"
#include "bpf/shared/unwind.h"
#include "bpf/shared/waits.h"

#define TASK_NAME_SIZE 16

/* A uid, such that 0 is nobody's. */
#define OWNER(uid) ((uid) + 1)

/* A thread, by its ids in the daemon's PID namespace, and its names of the moment. */
struct task_id {
	__u64 start_ns, process_start_ns;
	__u32 pid, tid;
	char name[TASK_NAME_SIZE], process[TASK_NAME_SIZE];
	__u64 cgroup;
	__u32 owner; /* the OWNER() of the ordinary user who may see it, or 0 */
	__u32 title; /* 0 from BPF; the daemon stamps samples with it as they come */
};

/*
 * A user frame is a file's id and an offset in that file, so it keeps its meaning whatever
 * becomes of the process and its mappings. Code in no file is FRAME_ANONYMOUS and its address.
 */
#define FRAME_ANONYMOUS (1ULL << 63)
/* Generated code that its runtime has unwound. With no address, it is the same in any process. */
#define FRAME_GENERATED FRAME_ANONYMOUS
/* The same for code that runs one function of a script, which takes its place if it has a word. */
#define FRAME_SCRIPT (1ULL << 62)
#define FRAME_OFFSET_BITS 36
#define FRAME_FILE_BITS 26

/* What a runtime knows of generated code whose name only a perf map has. */
enum frame_label {
	LABEL_NONE,
	LABEL_REGEXP,
	LABEL_WASM,
};

#define FRAME_LABEL_SHIFT 60
#define FRAME_LABEL(frame) ((frame) >> FRAME_LABEL_SHIFT & 3)
#define LABELLED_FRAME(frame, label) ((frame) | (__u64)(label) << FRAME_LABEL_SHIFT)

#define FILE_ID_VDSO 1
#define FILE_ID_FIRST 2

static inline __u32 frame_file(__u64 frame)
{
	return frame & FRAME_ANONYMOUS ? 0 : frame >> FRAME_OFFSET_BITS;
}

static inline __u64 frame_offset(__u64 frame)
{
	return frame &
	       ((1ULL << (frame & FRAME_ANONYMOUS ? FRAME_LABEL_SHIFT : FRAME_OFFSET_BITS)) - 1);
}

/* An executable mapping. */
struct mapping {
	__u64 start, end;
	__u64 first_frame;    /* the frame for `start` */
	__u32 spot, checksum; /* of moved text, which is yet to be compared with its file; or 0 */
};

/* A file's content. Any write changes its ctime, which no program can set back. */
struct file_key {
	__u64 inode, size, ctime_ns;
	__u32 device, generation;
};

#define MAX_FILES 8192
#define MAX_ARENAS 1024

/* The value of the `files` map. The all-zero key is the vDSO's. */
struct file_state {
	__u32 id;
	__u32 ready; /* the daemon has read the file; without unwind data its table has no pages */
	struct unwind_table table;
	struct runtime_file runtime;
	__u64 is_awaited; /* it is not ready, and may hold an interpreter */
};

enum event_type {
	EVENT_SAMPLE,
	EVENT_STACK,
	EVENT_FILE,
	EVENT_COPY_MAPPING,
	EVENT_COPY_PAGE,
	EVENT_COPY_SAMPLE,
	EVENT_THREAD_EXIT,
	EVENT_THREAD_FREED,
	EVENT_THREAD_EXEC,  /* with the global tid that the thread had before */
	EVENT_THREAD_USAGE, /* a reading that no thread scan could take in time */
	EVENT_BLOB,
	EVENT_JIT,
	EVENT_CGROUP,
	EVENT_HOTPLUG,
	EVENT_READING,
	EVENT_JVM,
	EVENT_THREAD_NAME,
	EVENT_TITLE,
};

enum sample_state {
	SAMPLE_RUNNING,
	SAMPLE_RUNNABLE,
	SAMPLE_BLOCKED,
	SAMPLE_STATES,
	SAMPLE_UNKNOWN = SAMPLE_STATES, /* no clock is in this state */
};

/* Weights are even. This bit marks a sample of the kind of wait that a remainder is made of. */
#define WEIGHT_OF_SHORT_WAITS 1

enum wall_kind {
	WALL_SAMPLED,
	WALL_SWEPT, /* a wait that the history's sweep has found; its weight is its age */
	/* These have no stacks: */
	WALL_REMAINDER, /* time that was still pending when the thread was left */
	WALL_MISSED,	/* a wait that only the kernel's counters tell of */
};

enum wait_end {
	WAIT_GOES_ON,
	WAIT_WOKEN,
	WAIT_WOKEN_UNSEEN,
};

/* Ties a swept wait to the readings of its thread. */
struct wait_id {
	__u64 thread; /* it stays the same through an exec, as a tid may not */
	__u64 switches;
};

/* What a sample of growth has mapped. The numbers but the third are those of the kernel's counters.
 */
enum memory_source {
	MEMORY_FILE,
	MEMORY_ANONYMOUS,
	MEMORY_HUGETLB,
	MEMORY_SHARED,
	MEMORY_SOURCES,
};

/* What only the samples of a wall recording or of a sweep have. One of growth has the first four.
 */
struct wall_part {
	union {
		__u64 weight_ns; /* the time that the sample stands for, until its own */
		__u64 weight_bytes;
	};
	__u16 memory; /* enum memory_source */
	__u16 state;
	__u16 kind; /* enum wall_kind */
	/* Of a blocked wait: */
	__u16 end; /* enum wait_end */
	union {
		struct task_id waker; /* all zero if it is outside the daemon's PID namespace */
		struct wait_id swept;
	};
	__u64 waker_stack;	/* the key of its kernel stack, or 0 */
	__u64 waker_user_stack; /* likewise; only if it may have released a lock */
	struct wait_site site;
	struct awaited_lock lock;
	struct gil_handover handover;
	/* Of any wait: */
	struct task_id
		holder;	 /* of the lock or the CPU, if `lock` has a source; zero like the waker */
	__u64 length_ns; /* of the wait that was seen, if the weight is of short waits */
};

struct sample_event {
	__u32 type;
	__u32 session;
	__u64 time_ns;
	struct task_id task;
	__u64 user_stack, kernel_stack; /* keys, or 0 for none */
	__u64 cpu;			/* of a clock's sample, or that a swept thread waits for */
	struct wall_part wall;		/* sent only if it has a weight */
};

/*
 * The stack map holds, in slot `key % STACK_SLOTS`, the key of a stack whose frames the daemon
 * has. When a slot holds another key, the frames are sent again, so a collision loses nothing.
 */
#define STACK_SLOTS 65536

struct stack_event {
	__u32 type;
	__u16 count;
	__u8 end; /* enum walk_end */
	__u8 is_kernel;
	__u64 key;
	struct runtime_part runtime;
	/* Innermost first; `count` are sent, and after them the runtime's words. */
	__u64 frames[WALK_MAX_FRAMES + RUNTIME_MAX_WORDS];
};

/* A process runs generated code: its perf map is to be opened while it lives. */
struct jit_event {
	__u32 type;
	__u32 pid;
	__u64 start_ns;
};

/* The name that a runtime has for a thread, as in a WORD_THREAD_NAME. */
struct thread_name_event {
	__u32 type;
	__u32 runtime; /* enum runtime_id */
	__u64 key;
	struct task_id task;
};

#define TITLE_MAX_SIZE 4000

/* The title map holds, in a slot for each process, a hash of the title that was sent last. */
#define TITLE_SLOTS 8192

/* A process's command line has changed. It holds for the samples that follow in the ring buffer. */
struct title_event {
	__u32 type;
	__u32 size;
	struct task_id task;
	char text[TITLE_MAX_SIZE + sizeof(__u64)]; /* as in /proc/PID/cmdline; `size` are sent */
};

#define FILE_PATH_SIZE 1024
#define FILE_NAME_SIZE 256

/* A file that was not in the `files` map, with the ways to find it. */
struct file_event {
	__u32 type;
	__u32 id;
	struct file_key key;
	__u64 start, end; /* its mapping */
	__u32 pid, tid, parent_pid;
	__u32 uid;
	__u32 is_awaited; /* it is to be read at once */
	__u32 path_size;
	__u32 rooted_size; /* of the part of the path that lies under the process's root */
	/* The path's parts, innermost first, each ending in NUL; only `path_size` bytes are sent.
	 */
	char path[FILE_PATH_SIZE + FILE_NAME_SIZE];
};

/* The events of one stack copy come in order, but among those of other CPUs. */
struct copy_id {
	__u32 type;
	__u32 source; /* the lane of an iterator, or after LANES two for each CPU */
	__u64 serial;
};

struct copy_mapping_event {
	struct copy_id copy;
	struct mapping mapping;
};

#define COPY_PAGE_SIZE 4096
#define COPY_MAX_PAGES 64

struct copy_page_event {
	struct copy_id copy;
	__u64 address;
	__u8 bytes[COPY_PAGE_SIZE];
};

/* The sample's user stack has the frames so far; the walk goes on from `state`. */
struct copy_sample_event {
	struct copy_id copy;
	struct sample_event sample;
	struct unwind_state state;
	__u32 same_mappings; /* none were sent: they are those of the source's copy before */
};

enum thread_flag {
	THREAD_EXITING = 1 << 0,
	THREAD_LAST = 1 << 1,	/* of its process */
	THREAD_KILLED = 1 << 2, /* its whole process is exiting */
	THREAD_JOINS = 1 << 3,	/* the target: what it has used so far does not count */
	THREAD_LEAVES = 1 << 4, /* the target, or its id */
};

/* The kernel's accounting of a thread: an event, and what the thread scan iterator writes. */
struct thread_event {
	__u32 type;
	__u32 session;
	struct task_id task; /* once the thread is freed, only its tid and start */
	__u64 time_ns;
	__u64 cpu_ns, runqueue_ns, voluntary_switches, involuntary_switches;
	__u32 global_pid, global_tid;
	__u32 flags;	     /* enum thread_flag */
	__u32 global_parent; /* only from the thread scan */
};

/* The cgroup map holds, in slot `id % CGROUP_SLOTS`, the id of a cgroup that the daemon knows. */
#define CGROUP_SLOTS 4096
#define CGROUP_NAME_SIZE 256

/* Each hierarchy counts its cgroups from 1. This sets those of version 1 apart, in the map too. */
#define CGROUP_V1_BIT (1ULL << 62)
#define CGROUP_V1_TAG (CGROUP_V1_BIT | CGROUP_SLOTS / 2)

struct cgroup_event {
	__u32 type;
	__u64 id, parent; /* the root's parent is 0 */
	char name[CGROUP_NAME_SIZE];
};

enum target_kind {
	TARGET_ALL,
	TARGET_PROCESSES,
	TARGET_THREADS,
	TARGET_DESCENDANTS,
	TARGET_NAME,
	TARGET_CGROUP,
	TARGET_UNIT,
};

/* The key of the `targets` map: a process or a thread of a session, by its global id. */
struct target_key {
	__u32 session;
	__u32 id;
	__u64 start_ns;
};

/* Its value. */
enum target_role {
	ROLE_MEMBER,
	ROLE_LAUNCHER, /* not sampled itself; its children are ROLE_LAUNCHED */
	ROLE_LAUNCHED, /* sampled from its exec on */
};

/* A glob as an automaton: bit n of a state says that the first n tokens have matched. */
struct name_pattern {
	__u32 advances[256]; /* by byte: the states that it leads into from the state before */
	__u32 stays;	     /* the states that a star follows */
	__u32 accepts;
};

#define UNIT_ANSWERS 64

/* The names of a systemd unit's cgroups. */
struct unit_pattern {
	__u8 prefix[CGROUP_NAME_SIZE]; /* the name with its NUL, or a template's up to the @ */
	__u32 prefix_length;
	__u32 system_only;
	__u64 suffix, suffix_mask;   /* a template's, with its last byte lowest */
	__u64 answers[UNIT_ANSWERS]; /* BPF's cache, by cgroup id */
};

/* A session's slot is its id modulo this. */
#define MAX_SESSIONS 64

#define MAX_WALL_SESSIONS 4
#define MAX_MEMORY_SESSIONS 4

/* What a clock event samples. Its cookie has this above the session's id. */
enum clock_scope {
	SCOPE_TASKS, /* all but the idle task, whose interrupts the kernel then does not count */
	SCOPE_IDLE,  /* interrupt work in the idle task */
	SCOPE_BOTH,
};

#define CLOCK_COOKIE(session, scope) ((__u64)(scope) << 32 | (session))

/* A recording, as far as the kernel knows it. */
struct session_state {
	__u32 id; /* 0 for a free slot; written last */
	__u32 kind;
	__u32 key; /* its id in the `targets` map, which holds before it begins too */
	__u32 follows_forks;
	__u64 from_ns, until_ns;
	__u64 cgroup;
	__u64 period_ns;
	__u32 wall_slot; /* its place in `wall_sessions` + 1; 0 if it takes no waits */
	__u32 counts_calls;
	__u32 is_scanned; /* threads that a later thread scan finds are not wanted from the start */
	__u32 is_priming; /* a thread scan only announces interpreters */
	__u32 viewer;	  /* it wants only the tasks with this owner, unless that is 0 */
	__u32 wants_titles, wants_thread_events;
	__u64 taken, ring_full, untracked_processes, uncounted_calls;
	__u64 throttled, throttled_idle; /* how often the kernel has stopped a clock event */
	/* If samples have weights, by state: that of the samples taken, and of those lost. */
	__u64 taken_ns[SAMPLE_UNKNOWN + 1], ring_full_ns[SAMPLE_UNKNOWN + 1];
	/* In a memory recording: bytes by the kernel's counters, and changes that were not seen. */
	__u64 rss_grown, rss_freed, rss_unfollowed;
	/* Growth that ended with an address space, in all and at most; and the summed RSS. */
	__u64 rss_exited, rss_largest_exit, rss_at_start, rss_at_end;
	struct name_pattern pattern;
	struct unit_pattern unit;
};

enum memory_scan {
	MEMORY_SCAN_BEGIN,
	MEMORY_SCAN_END,
	MEMORY_SCAN_FORGET,
};

/* What the memory recordings share. */
struct memory_state {
	__u32 sessions[MAX_MEMORY_SESSIONS];
	__u32 generation;	  /* a new one has every thread's sampling start afresh */
	__u32 scan, scanned_slot; /* what the iterator is to do, and for which of the sessions */
};

/* What the iterator over waiting threads is to do. */
struct inspection {
	__u32 session;
	__u16 is_last;
	__u16 is_first;		     /* it only shows the daemon the sleepers' mappings */
	__u64 patient_until_ns;	     /* for interpreters to be read */
	__u32 has_begun, is_put_off; /* its own; 0 at the start */
};

/*
 * Iterators that may sleep have scratch memory of their own, in a lane. A sweep that hangs in a
 * page fault keeps its lane, and the next sweep takes another.
 */
#define LANE_INSPECT 1
#define LANE_FIRST_SWEEP 2
#define LANES 8
#define SWEEP_LANES (LANES - LANE_FIRST_SWEEP)

/* These come after the others, and need only an unwinder. */
#define JVM_READER_LANES 4
#define LANE_SCAN (LANES + JVM_READER_LANES)
#define SCRATCH_LANES (LANE_SCAN + 1)

/* A wait that a sweep finds to be this old gets a stack, once. Younger ones are sampled. */
#define LONG_WAIT_NS 900000000ULL

/* What the history's sweep is to do, and what it has counted. Only the latest sweep goes on. */
struct sweep_state {
	__u32 session;	  /* 0 if the history takes no waits */
	__u32 generation; /* a new one has every thread read again */
	__u64 began_ns;
	/* By enum sample_state, for young waits: */
	__u32 chance[SAMPLE_STATES]; /* of a stack, in 2^32 */
	__s32 stacks_left[SAMPLE_STATES];
	__u32 found[SAMPLE_STATES];
	__u32 lost_exits;
};

enum reading_flag {
	READING_EXITED = 1 << 0,
	READING_OOM_KILLED = 1 << 1,
	READING_KERNEL_THREAD = 1 << 2,
	READING_NEW_HOLDER = 1 << 3, /* it waits on, for a lock that has changed hands */
};

/* A thread that has changed since the last sweep, or that exits. The counters are since its start.
 */
struct reading_event {
	__u32 type;
	__u32 session;
	struct task_id task;
	struct wait_id wait;
	__u64 time_ns;
	__u64 blocked_since_ns;
	__u64 cpu_ns, runqueue_ns, voluntary_switches;
	__u32 state; /* enum sample_state */
	__u32 flags; /* enum reading_flag */
};

#define MAX_CALL_COUNTS 65536

/* Calls under a thread's later names have a new entry every so often, so that old ones can go. */
#define CALL_INTERVAL_NS (1ULL << 29)

struct call_key {
	__u64 cookie;
	__u64 start_ns, global_tid;
	/* Both are zero in `call_counts`. */
	char name[TASK_NAME_SIZE];
	__u64 interval;
};

struct call_count {
	__u64 count;
	struct task_id task;
	/* The calls under later names for which there was no room, and the last such name. */
	__u64 overflow;
	char overflow_name[TASK_NAME_SIZE];
};

#define KERNEL_NAME_SIZE 600

/* The daemon's requests to the programs that it runs by hand, and their answers. */
struct kernel_name_query {
	__u64 address;
	char name[KERNEL_NAME_SIZE];
};

struct file_key_query {
	__u64 address;
	struct file_key key;
};
