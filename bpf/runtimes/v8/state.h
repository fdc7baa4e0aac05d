/* The scratch memory of a walk of V8's frames. */
#pragma once

#include "bpf/shared/v8.h"

#define V8_PENDING_STRINGS 8
#define V8_RECENT_FUNCTIONS 32

enum v8_phase {
	V8_NEXT_FRAME,
	V8_SCAN,
	V8_LOOK_UP,
	V8_DESCRIBE,
	V8_SPELL,
};

/* Of the search for frames in a stack that the daemon will walk. A mask has a bit for each word. */
struct v8_scan {
	__u64 chunk, end;
	__u64 objects, links; /* the masks of the last chunk */
	__u64 address,
		candidates; /* the mask of the words from there on that are yet to be tried */
};

struct v8_progress {
	__u32 phase, frame;
	struct v8_scan scan;
	__u64 function, anchor;
	__u64 shared, identity;	 /* its SharedFunctionInfo, and what it is cached by, or 0 */
	__u64 script, script_id; /* the last that was read */
	__u32 size, parts;	 /* of the blob so far, and the strings that went into it */
	__u32 form, pending;
	__u64 strings[V8_PENDING_STRINGS];
};

struct v8_walk {
	struct v8_progress at, before;
	__u64 thread;
	/* The frames of one walk keep their functions alive. */
	struct v8_recent {
		__u64 function, key;
	} recent[V8_RECENT_FUNCTIONS];
};
