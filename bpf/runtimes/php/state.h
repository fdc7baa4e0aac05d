/* The scratch memory of a walk of PHP's frames. */
#pragma once

#include "bpf/shared/php.h"

/* Of generators that wait in `yield from` for the one that runs. */
#define PHP_MAX_DELEGATORS 128

struct php_progress {
	__u64 frame;	    /* the next one, or 0 */
	__u64 op;	    /* that the innermost frame is at, or 0 if that is not known */
	__u64 frameless;    /* an internal function that runs without a frame, or 0 */
	__u64 generator;    /* the next one to be listed, or 0 */
	__u64 file, class;  /* whose texts are in the blob; `file` is 0 if none are */
	__u32 native_frame; /* in which `op` is looked for */
	__u16 delegators;
	__u8 is_innermost, is_in_run, is_complete;
};

/* What a frame says. */
struct php_call {
	__u64 function, op, info;
};

/* The function that was last read. */
struct php_callee {
	__u64 name, class, file;
	__u64 ops, ops_size;
	__u32 flags, first_line;
	__u32 type; /* 0 if it makes no sense */
};

struct php_walk {
	struct php_progress at, before;
	struct php_call call;
	struct php_callee function;
	__u64 stack_start, stack_size; /* of a thread that is not its process's only one */
	__u64 request;		       /* see cache.h */
	__u64 passing_texts; /* a bit for each text in the blob whose string is not interned */
	__u64 delegators[PHP_MAX_DELEGATORS]; /* their frames, the outermost first */
};
