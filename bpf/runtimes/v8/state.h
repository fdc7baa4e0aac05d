/* The scratch memory of a walk of V8's frames. */
#pragma once

#include "bpf/shared/unwind.h"
#include "bpf/shared/v8.h"

#define V8_PENDING_STRINGS 8
#define V8_RECENT_PLACES 16
#define V8_RECENT_LINKS 64

enum v8_phase {
	V8_NEXT_FRAME,
	V8_SCAN,
	V8_LOOK_UP,
	V8_DESCRIBE,
	V8_SPELL,
	V8_BEGIN_CODE,
	V8_SEEK_CODE,
	V8_OPEN_CODE,
	V8_COPY_POSITIONS,
	V8_NEXT_INLINING,
};

/* Of the search for frames in a stack that the daemon will walk. A mask has a bit for each word. */
struct v8_scan {
	__u64 chunk, end;
	__u64 objects, links; /* the masks of the last chunk */
	__u64 address;
	__u64 candidates; /* the words from there on that are yet to be tried */
};

/* Of the work on one SharedFunctionInfo. */
struct v8_naming {
	__u64 shared, identity;	 /* what it is cached by, or 0 */
	__u64 script, script_id; /* the last that was read */
	__u64 key;		 /* the result, or 0 */
	__u32 next_phase, form;
	__u32 parts;   /* the strings that have gone into the blob */
	__u32 pending; /* those that are yet to */
	__u64 strings[V8_PENDING_STRINGS];
};

/* What is known of a function's code near an address. */
struct v8_site {
	__u64 check, key;
	__u64 start;
	__u32 size;
	__u32 header; /* a hash of it if `key` is that of a struct v8_code, and otherwise 0 */
};

/* Of the work on the code of a frame. */
struct v8_compiled {
	__u64 shared, identity; /* of the frame's function */
	__u64 literals;
	__u64 inlinings, positions; /* where their items begin */
	__u32 header;		    /* its hash */
	__u32 caller;		    /* of the inlining that is being named */
	__u32 count, next;	    /* of the inlinings */
	__u32 positions_size;
	__u32 effort; /* of the whole walk */
};

struct v8_progress {
	__u32 phase, frame;
	struct script_place place;
	__u64 anchor;
	__u64 size; /* of the blob so far */
	struct v8_scan scan;
	struct v8_naming naming;
	struct v8_site site;
	struct v8_compiled compiled;
};

struct v8_walk {
	struct v8_progress at, before;
	__u64 thread;
	/* The frames of one walk keep their functions and their code alive. */
	struct v8_recent {
		__u64 place, word;
	} recent[V8_RECENT_PLACES];
	struct v8_code code;
	/* For the scan, by their targets: how far above the stack pointer the last links are, in
	 * words. */
	__u16 links[V8_RECENT_LINKS];
};
