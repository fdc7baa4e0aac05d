/* The runtimes' part of an unwinder. */
#pragma once

#include "bpf/runtimes/hotspot/state.h"
#include "bpf/runtimes/php/state.h"
#include "bpf/runtimes/python/state.h"
#include "bpf/runtimes/ruby/state.h"
#include "bpf/runtimes/v8/state.h"
#include "bpf/shared/events.h"

#define BLOB_MAX_HEADER 64

#define OBJECT_SIZE 512

/* See replay.h. */
struct replay {
	__u64 missed_address;
	__u32 missed_size;
	__u16 logged, next;
	__u8 object[OBJECT_SIZE];
	__u64 word;
};

/* Where a lock has its owner, and the lower half of what was there. The address is 0 if unknown. */
struct owner_word {
	__u64 address;
	__u32 value;
};

/* Of generated code that no runtime has unwound. */
enum unclaimed_code {
	UNCLAIMED_NONE,
	UNCLAIMED_REFUSED = 1 << 0,
	UNCLAIMED_UNASKED = 1 << 1, /* no runtime was known in the process */
};

#define RUNTIME_SCRATCH(id, prefix) struct prefix##_walk prefix;

struct runtime_walk {
	__u64 anchor, anchor_frame;
	__u64 global_lock; /* with RUNTIME_AT_GIL or RUNTIME_AT_LOCK: its address */
	__u64 lock_holder; /* of that or a Java lock: the number that it has in the process, or 0 */
	struct gil_handover handover; /* with RUNTIME_HANDED_GIL */
	struct owner_word owner;      /* of any awaited lock */
	/* By id: the files that the native walk has met, with the process's addresses. */
	struct runtime_file met[RUNTIME_IDS];
	/* The runtimes walk one after another, so the largest sets the size. */
	union {
		FOR_EACH_RUNTIME(RUNTIME_SCRATCH)
	};
	struct replay replay;
	struct unwind_rule trampoline;
	/* A value of a per-CPU map has at most 32 KiB. Whoever makes a blob empties the windows. */
	union {
		struct {
			__u8 before_blob[BLOB_MAX_HEADER];
			struct blob_event blob;
		};
		struct object_window text_windows[2];
	};
	/* Of each native frame and one more, from the last element down: next to what follows. */
	__u64 stack_pointers[WALK_MAX_FRAMES + 1];
	/* A walk that meets no runtime reads only these. */
	__u8 has_met; /* `met` may have an id */
	__u8 saw_jit, saw_unread_interpreter;
	__u8 generator;	 /* the id of the last of FOR_EACH_GENERATOR that it has met, or 0 */
	__u8 unclaimed;	 /* enum unclaimed_code */
	__u8 java_stage; /* enum java_stage */
};
