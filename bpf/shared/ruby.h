/* Ruby, as BPF reads it and tells the daemon of it. */
#pragma once

#include "bpf/shared/unwind.h"

/* The addresses in its runtime_file. */
enum ruby_address {
	RUBY_SYMBOLS, /* ruby_global_symbols */
	RUBY_TEXT,
	RUBY_TEXT_END,
};

/* Its offsets, which differ from build to build. Each is 0 if it is unknown. */
enum ruby_offset {
	RUBY_VM_OBJSPACE,
	RUBY_OBJSPACE_COUNT, /* of collections */
	RUBY_VM_SHAPES,	     /* in 3.2 */
};

/* Its version. */
enum ruby_series {
	RUBY_3_1,
	RUBY_3_2,
	RUBY_3_3,
	RUBY_3_4,
	RUBY_4_0,
	RUBY_SERIES,
};

/*
 * A function's blob has its first line, and then three strings that end in NUL: the path of its
 * class, its label and its file. The first and the last may be empty. This is the blob's form.
 */
enum ruby_method_form {
	RUBY_INSTANCE_METHOD,
	RUBY_SINGLETON_METHOD,
};

/*
 * A few labels are literals in Ruby's file, where a forked process may have no page mapped. Such a
 * string has this byte and its length instead.
 */
#define RUBY_UNREAD_LITERAL 1

/* A word has the line in place of an instruction. That of a C method has this instead, or 0. */
#define RUBY_IN_EXTENSION 1

/* In a WORD_ANCHOR. The daemon finds the native frame, since only it knows the evaluator. */
enum ruby_anchor {
	RUBY_AT_ENTRY = WALK_MAX_FRAMES, /* the outermost frame of the interpreter */
	RUBY_UNREAD,			 /* the same, for one word that stands for all frames */
	RUBY_AT_EVALUATOR,		 /* the next call of that */
	RUBY_AT_CALLBACK,		 /* where a C extension has called a C method */
};
