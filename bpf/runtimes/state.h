/* The runtimes' part of an unwinder. */
#pragma once

#include "bpf/runtimes/python/state.h"
#include "bpf/shared/events.h"

#define BLOB_MAX_HEADER 64

struct hotspot_walk {
};

#define RUNTIME_SCRATCH(id, prefix) struct prefix##_walk prefix;

struct runtime_walk {
	__u32 saw_jit, saw_unread_interpreter;
	__u64 anchor, anchor_frame;
	/* With RUNTIME_AT_GIL: its address, and the number that its holder has in the process, or
	 * 0. */
	__u64 global_lock, global_lock_holder;
	/* By id: the files that the native walk has met, with the process's addresses. */
	struct runtime_file met[RUNTIME_IDS];
	/* The runtimes walk one after another, so the largest sets the size. */
	union {
		FOR_EACH_RUNTIME(RUNTIME_SCRATCH)
	};
	struct unwind_rule trampoline;
	__u64 stack_pointers[2 * WALK_MAX_FRAMES]; /* of each native frame, and one more */
	__u8 before_blob[BLOB_MAX_HEADER];
	struct blob_event blob;
};
