/* The scratch memory of a walk of CPython's frames. */
#pragma once

#include "bpf/runtimes/object_window_state.h"
#include "bpf/shared/python.h"

/* Of one thread: each interpreter that it is in has one. */
#define PYTHON_MAX_STATES 4

/* A thread state that is running. */
struct python_state {
	__u64 anchor; /* 0 for none */
	__u64 thread, frame;
};

/* For the function that has a code object. */
struct python_search {
	__u64 code, name, function;
	__u64 items;			 /* the operands or classes to try */
	__u64 keys, size, slot, perturb; /* of the dictionary that is being probed */
};

#define PYTHON_SEEN_BITS 6

/* An object that this walk has read. Its frames keep it alive. */
struct python_seen {
	__u64 tag; /* its address, hashed with the walk's serial */
	__u64 key;
};

struct python_walk {
	__u64 runtime, code_type;
	struct python_layout layout;
	__u64 frame_size; /* as far as it is read */
	__u64 self;	  /* the thread's pthread_t */
	__u64 stack_start, stack_end, is_on_fiber;
	__u64 interpreter, has_subinterpreters, steps;
	struct python_state candidate, states[PYTHON_MAX_STATES];
	struct python_search search;
	__u64 thread, cframe, frame;
	__u64 bootstrap; /* the last frame, if it is the one that threading starts with */
	__u64 keys, entry_size, entries, found_entry;
	__u32 is_complete;
	struct python_code code;
	__u64 qualname;	   /* the string, or else that of the bare name */
	__u64 string_size; /* with its header */
	__u64 seed, serial, thread_key;
	struct python_seen seen[1 << PYTHON_SEEN_BITS];
	struct object_window codes;
};
