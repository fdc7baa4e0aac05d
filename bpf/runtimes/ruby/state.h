/* The scratch memory of a walk of Ruby's frames. */
#pragma once

#include "bpf/runtimes/ruby/layouts.h"

#define RUBY_WINDOW_SIZE 512

/* No blob of Ruby is larger. The windows use the room behind it. */
#define RUBY_MAX_BLOB 2048

/* What the next step does. A frame that is in the cache needs only RUBY_READ_FRAME. */
enum ruby_stage {
	RUBY_FIND_CONTEXT,
	RUBY_OPEN_QUEUE,
	RUBY_NOTE_READY,
	RUBY_NOTE_HELD,
	RUBY_READ_WAIT,
	RUBY_READ_FRAME,
	RUBY_LEAVE_BLOCK,
	RUBY_READ_METHOD,
	RUBY_READ_CODE,
	RUBY_READ_CLASS,
	RUBY_READ_VARIABLE,
	RUBY_READ_NAMES,
	RUBY_NAME_THREAD,
	RUBY_DONE,
	RUBY_FAILED,
};

/* All that a step goes on from; see replay.h. */
struct ruby_position {
	__u32 stage; /* enum ruby_stage */
	__u32 tries; /* of the search for the context, or along a list */
	__u64 frame;
	__u64 window_starts[2]; /* by enum ruby_window */
	/* Of the frame: */
	__u64 flags, pc, iseq;
	struct ruby_environment environment; /* its own, and then those around it */
	__u64 is_in_eval;
	__u64 stamp;	      /* of its method; 0 if its name may change while the method stays */
	__u64 name, function; /* an ID, and the iseq or C function, of that method */
	__u64 code, label, path; /* of the iseq; see ruby_key() */
	__u32 first_line, line;
	__u64 class, wants_attached;
	__u64 variables,
		cursor;	  /* of the class: its entries and their number, or values and shape */
	__u32 form, size; /* of the blob so far */
};

/* The two ends of a context's stack. */
enum ruby_window {
	RUBY_FRAMES,
	RUBY_VALUES,
};

struct ruby_walk {
	struct ruby_position at, before;
	struct ruby_layout layout;
	__u64 series; /* enum ruby_series */
	__u64 program, epoch;
	__u64 known_local; /* the variable that has the context, if it is one of RUBY_THREAD_LOCALS
			    */
	__u64 thread_name; /* the key of its blob, or 0 */
	__u64 context, thread, vm, gvl_queue;
	__u64 stack, stack_end, top_frame;
	__u64 is_after_c;      /* the last word is that of a C method */
	__u64 text, text_size; /* what ruby_open_string() has found */
};
