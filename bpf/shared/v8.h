/* What BPF and the daemon agree on about V8, the engine of Node.js. */
#pragma once

#include "bpf/shared/runtime_table.h"

/* What leads from an address in optimised code to the functions that are inlined there. */
struct v8_code_layout {
	__u16 type;  /* of the object that holds the instructions; 0 if none of this is known */
	__u8 header; /* its size before them */
	__u8 code;   /* where it points to its Code; 0 if it is that itself */
	__u8 deopt, flags,
		size;	    /* in a Code. Its table of positions follows its deoptimisation data */
	__u8 baseline_kind; /* the kinds of optimised code come after this */
	__u8 literals,
		shared; /* indexes in the deoptimisation data. The inlinings follow `shared` */
	__u8 is_shared_wrapped;
	__u8 offset_shift; /* the bits of flags in each offset in a table of positions */
};

/* What differs between versions: the `offsets` of its runtime_file. */
struct v8_layout {
	__u64 wasm_frames; /* a bit for each type of frame that WebAssembly has */
	__u16 function_type, shared_type, scope_type, script_type;
	__u8 function_shared;			    /* in a JSFunction */
	__u8 shared_name, shared_script, shared_id; /* in a SharedFunctionInfo */
	__u8 scope_locals;			    /* in a ScopeInfo */
	__u8 regexp_frame;			    /* its type, or 0 if it has none */
	struct v8_code_layout code;
} __attribute__((may_alias));

_Static_assert(sizeof(struct v8_layout) <= RUNTIME_OFFSETS * sizeof(__u16), "it must fit");

/* The rest is the same in all versions. The daemon checks those values that a file states. */

/* A pointer to an object is its address plus this. A small integer is a word's upper half. */
#define V8_TAG 1
#define V8_IS_OBJECT(word) ((word) % 8 == V8_TAG)
#define V8_POINTER_MASK 0xffff000000000007
#define V8_SMI(word) ((word) >> 32)

/* Below the frame pointer. A frame without a function has twice its type for a context. */
#define V8_FRAME_CONTEXT 8
#define V8_FRAME_FUNCTION 16
#define V8_FRAME_TYPES 64

#define V8_MAP_TYPE 12

/* One type for each kind of constructor follows that of a plain function. */
#define V8_FUNCTION_TYPES 17

#define V8_SCRIPT_NAME 16
#define V8_SCRIPT_ID 64
#define V8_DEBUG_INFO_SCRIPT 24

#define V8_SCOPE_LOCAL_COUNT 24
/* From this many locals on, a ScopeInfo has one hash table in place of their names. */
#define V8_SCOPE_HASHED_LOCALS 75
/* After the function's name come its slot and the name that the parser has inferred. */
#define V8_SCOPE_INFERRED_NAME 16

/* An array of bytes or of words. Some of the words are weak pointers, with one more bit. */
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_ITEMS 16
#define V8_WEAK_TAG 2

#define V8_INSTRUCTION_ALIGNMENT 32
#define V8_CODE_KIND_MASK 15
#define V8_WRAPPER_SHARED 8

/* An inlining has the position of its call, and its function's index among the literals, or -1. */
#define V8_INLINING_SIZE 16
/* The number of the inlining that a position is in, from 1; or 0. */
#define V8_INLINING_AT(position) ((position) >> 31 & 0xffff)

/* A string's type is made of these. */
enum v8_string_type {
	V8_SEQUENTIAL = 0,
	V8_CONS = 1,
	V8_EXTERNAL = 2,
	V8_SLICED = 3,
	V8_THIN = 5,
	V8_REPRESENTATION = 7,
	V8_ONE_BYTE = 8,
	V8_UNCACHED = 16,
	V8_STRING_TYPES = 128,
};

#define V8_STRING_LENGTH 12
#define V8_STRING_FIRST 16  /* its characters, first half, parent or actual string */
#define V8_STRING_SECOND 24 /* its second half, offset in the parent or external characters */

/*
 * A function's blob has the path of its script, a V8_PIECE_BREAK and its name. Each is in pieces,
 * the last first, and a piece is 16 bits with its size and flags, and then its characters.
 */
#define V8_PIECE_SIZE 0x3fff
#define V8_PIECE_WIDE 0x4000
#define V8_PIECE_BREAK 0x8000

/* The form of a WORD_CODE's blob. */
enum v8_form {
	V8_FROM_SCRIPT,
	V8_BUILTIN,
	V8_OPTIMISED, /* a struct v8_code, and the word's instruction is an offset in that code */
};

#define V8_MAX_INLININGS 96

/* Optimised code with inlined functions. It is sent only up to its last inlining. */
struct v8_code {
	__u64 function,
		positions; /* the keys of blobs. The second has its offset_shift for a form */
	/* The key of each one's function, and above that the V8_INLINING_AT() of its call. */
	__u64 inlinings[V8_MAX_INLININGS];
};
