/* What BPF and the daemon agree on about V8, the engine of Node.js. */
#pragma once

#include "bpf/shared/runtime_table.h"

/* What differs between versions: the `offsets` of its runtime_file. */
struct v8_layout {
	__u64 wasm_frames; /* a bit for each type of frame that WebAssembly has */
	__u16 function_type, shared_type, scope_type, script_type;
	__u8 function_shared;			    /* in a JSFunction */
	__u8 shared_name, shared_script, shared_id; /* in a SharedFunctionInfo */
	__u8 scope_locals;			    /* in a ScopeInfo */
	__u8 regexp_frame;			    /* its type, or 0 if it has none */
} __attribute__((may_alias));

_Static_assert(sizeof(struct v8_layout) <= RUNTIME_OFFSETS * sizeof(__u16), "it must fit");

/* The rest is the same in all versions. The daemon checks those values that a file states. */

/* A pointer to an object is its address plus this. A small integer is a word's upper half. */
#define V8_TAG 1
#define V8_IS_OBJECT(word) ((word) % 8 == V8_TAG)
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

/* The form of that blob. */
enum v8_function_form {
	V8_FROM_SCRIPT,
	V8_BUILTIN,
};
