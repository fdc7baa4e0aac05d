/* The state of one stack walk, from its first frame until its sample is sent. */
#pragma once

#include "bpf/runtimes/state.h"
#include "bpf/scratch.h"
#include "bpf/unwind/vma.h"

/* An executable mapping, with what is known of its file. */
struct code {
	struct mapping mapping;
	struct file_state file;
	__u64 inode;	   /* 0 without a file */
	__u64 ctime_ns;	   /* 0 unless that can be written to */
	__u64 page_offset; /* of the mapping, if that is of the file itself; or NOT_IN_PLACE */
};

#define NOT_IN_PLACE (~0ULL)

#define WINDOW_SIZE 2048

/* A piece of the user's stack. */
struct stack_window {
	__u64 start;
	__u64 reach; /* the words that it holds begin less than this far from its start */
	__u8 bytes[WINDOW_SIZE];
};

#define FETCHED_PAGES 16
#define PAGE_UNREADABLE 1

/*
 * Only an iterator itself can read another task's memory, and not the functions of the walk. So a
 * step that misses a page fails, the iterator fetches the page, and the step is taken again.
 */
struct fetched_pages {
	__u64 bytes; /* the kernel's address of the copies; 0 for the current task */
	__u64 missed;
	__u64 addresses[FETCHED_PAGES]; /* by page number; perhaps with PAGE_UNREADABLE */
};

struct stack_copy {
	struct copy_id id;
	__u64 address, end;
	__u32 pages, sends_mappings;
	__u32 is_of_growth; /* a CPU sample's copy may come in the middle of it */
};

/* See known_processes.h. */
struct known_process {
	__u32 session, global_pid;
	__u64 start_ns;
	__u32 pid, is_wanted;
};

#define KNOWN_PROCESSES 4

/* What every sample touches lies together: from the end of `runtime` to the start of `stack`. */
struct unwinder {
	struct code found;
	struct stack_copy copy;
	struct runtime_walk runtime;
	struct known_process processes[KNOWN_PROCESSES];
	struct unwind_state state;
	struct quick_state quick;
	__u64 task;
	struct saved_registers saved;
	struct mapping mapping; /* that the walk is in */
	__u32 entry;		/* its number in the VMA cache */
	__u32 entered;		/* a bit for each entry that this walk has been in */
	__u32 only_frame;	/* why the walk is to end after one frame, or 0 */
	__u32 lane;		/* selects the other scratch values that go with this one */
	struct generated_step generated;
	struct fetched_pages fetched;
	struct vma_search search;
	struct copy_sample_event event;
	union {
		struct stack_window window;
		struct object_window
			frames; /* of an interpreter, whose walk then empties `window` */
	};
	struct stack_event stack;
};

DEFINE_SCRATCH(unwinder_scratch, struct unwinder)

/* The unwinder of a program that runs with interrupts off, or NULL. */
INLINE struct unwinder *own_unwinder(void)
{
	return unwinder_scratch(0);
}

/* It may be exiting, so all reads of it are probed. */
INLINE struct task_struct *task_of(const struct unwinder *unwinder)
{
	return (struct task_struct *)unwinder->task;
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
