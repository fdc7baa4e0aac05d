/* PHP, as BPF reads it and tells the daemon of it. */
#pragma once

#include "bpf/shared/runtimes.h"
#include "bpf/shared/unwind.h"

/* The `offsets` of its runtime_file. What a version or a build lacks is 0. */
struct php_layout {
	/* From the headers: */
	__u16 globals_frame, globals_bailout;
	__u16 request_time; /* back from the end of sapi_globals, which holds a struct stat */
	__u16 function_op_count, function_ops, function_file, function_first_line;
	__u16 generator_frame, generator_parent, generator_placeholder;
	__u16 first_frameless_opcode;
	/* From the file: */
	__u16 has_globals_in_got;
	__u16 evaluator_size;	/* of the frame of execute_ex(), if compiled code can run in it */
	__u16 evaluator_record; /* how far above its stack pointer its frame pointer is */
};

_Static_assert(sizeof(struct php_layout) <= RUNTIME_OFFSETS * sizeof(__u16), "the layout fits");

#define PHP_LAYOUT_OF(file) ((const struct php_layout *)(file)->offsets)

/* The addresses in its runtime_file. */
enum php_address {
	PHP_GLOBALS, /* executor_globals, or its slot in the GOT */
	PHP_REQUEST_TIME,
	PHP_EVALUATOR, /* an instruction of execute_ex() at which its frame is complete */
	PHP_FRAMELESS_FUNCTIONS,
};

/* What all versions have in the same place. "make php-layouts" checks it against their headers. */
#define PHP_FRAME_OP 0
#define PHP_FRAME_FUNCTION 24
#define PHP_FRAME_THIS 32
#define PHP_FRAME_CALL_INFO 40
#define PHP_FRAME_PREVIOUS 48
#define PHP_FUNCTION_TYPE 0
#define PHP_FUNCTION_FLAGS 4
#define PHP_FUNCTION_NAME 8
#define PHP_FUNCTION_CLASS 16
#define PHP_CLASS_NAME 8
#define PHP_STRING_TYPE_INFO 4
#define PHP_STRING_LENGTH 16
#define PHP_STRING_TEXT 24
#define PHP_OP_EXTENDED_VALUE 20
#define PHP_OP_LINE 24
#define PHP_OP_OPCODE 28
#define PHP_OP_SIZE 32

#define PHP_INTERNAL_FUNCTION 1
#define PHP_USER_FUNCTION 2
#define PHP_EVAL_CODE 4
#define PHP_TYPE_MASK 0xf
#define PHP_IS_STRING 6
#define PHP_IS_OBJECT 8
#define PHP_STR_INTERNED (1 << 6)
#define PHP_CALL_TOP (1 << 17) /* C has made the call */
#define PHP_CALL_CLOSURE (1 << 22)
#define PHP_CALL_GENERATOR (1 << 24)
#define PHP_ACC_TRAMPOLINE (1 << 18)
#define PHP_FRAMELESS_OPCODES 4

/*
 * A WORD_CODE has the line in the place of the instruction, or 0, and the key 0 for a frame that
 * cannot be read. No frame points into the C stack, so a WORD_ANCHOR only says how its run began.
 */
enum php_run {
	PHP_RUN_EVALUATED = WALK_MAX_FRAMES + 1, /* by a call of execute_ex() */
	PHP_RUN_CALLED,				 /* as an internal function that is a callback */
	PHP_RUN_FIBER, /* it is empty: the outer runs have another stack */
	PHP_RUN_CUT,   /* its start is missing, and so are the outer runs */
};

enum php_text {
	PHP_TEXT_FILE,
	PHP_TEXT_CLASS,
	PHP_TEXT_NAME,
	PHP_TEXTS,
};

#define PHP_MAX_TEXT 512

/* The start of the blob of a function. Its texts follow, each up to the next one's start. */
struct php_function {
	__u32 first_line;
	__u16 starts[PHP_TEXTS + 1];
};
