/* The scratch memory of a walk of a JVM's frames. */
#pragma once

#include "bpf/shared/hotspot.h"

#define MAX_CODE_HEAPS 4

/* How far one sample has come. */
enum java_stage {
	JAVA_UNASKED,
	JAVA_ABSENT, /* the process has no JVM that can be walked */
	JAVA_FOUND,
	JAVA_WALKED,
};

struct code_heap {
	__u64 start, size, state;
	__u64 map; /* a byte for each segment: 0 where a block starts, or how far to go back */
};

/* What a walk needs to know of one JVM. None of it changes once the JVM has started. */
struct jvm {
	__u64 id;
	struct code_heap heaps[MAX_CODE_HEAPS];
	__u64 interpreter, interpreter_size, call_stub_return;
	__u64 oop_base, class_base, string_class, class_class;
	__u64 threads, classes, collections; /* addresses of variables */
	__u16 mirrored_class; /* where a java.lang.Class has the Klass that it stands for */
	__u8 segment_shift, oop_shift, class_shift;
	struct hotspot_layout layout;
};

struct java_frame {
	__u64 pc, sp, fp;
};

/* The blob that was last looked up. Its header is the replay's object. */
struct code_blob {
	__u64 start, size, frame_size;
};

/* The Method that was last read. */
struct java_method {
	__u64 body, pool, class, class_name, name;
	__u64 code, code_size;
	__u64 lines_size; /* at most; the table follows the code */
};

/* A frame that may be half built, and the ways to its caller that have been tried. */
struct java_guess {
	struct java_frame from;
	struct code_blob blob;
	__u16 situation, rule, slot, words;
	__u32 trial; /* frames that are yet to succeed before it is taken as right */
	__u32 reach; /* of an interpreted caller that it has led to; see pass_interpreted() */
};

struct hotspot_progress {
	struct java_frame frame;
	__u16 phase, words;
	__u8 end; /* enum walk_end */
	__u8 is_in_leaf_stub;
	__u16 searched;
	__u64 thread;
	union {
		struct {
			struct java_guess guess;
			__u64 chunk, chunk_end, chunk_resume;
		};
		/* For the holder of a monitor: */
		struct {
			__u64 owner, object, candidates, left;
		};
	};
};

struct hotspot_walk {
	struct hotspot_progress at, before;
	struct jvm vm;
	struct code_blob blob;
	struct java_method method;
	struct hotspot_identity identity;
	__u64 code_tag, method_tag, code_epoch; /* see frame_cache.h */
	__u64 name;				/* the key of the thread's */
	__u32 next_word;
};
