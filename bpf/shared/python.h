/* CPython, as BPF reads it and tells the daemon of it. */
#pragma once

#include <linux/types.h>

/* Sizes, and offsets of members, in one minor version. A member that it lacks has 0. */
struct python_layout {
	__u16 minor;
	__u16 runtime_interpreters, runtime_gil, interpreter_next, interpreter_threads,
		interpreter_gil;
	__u16 gil_size; /* without its two mutexes, whose size depends on the machine */
	__u16 thread_next, thread_interpreter, thread_id, thread_frame, thread_cframe;
	__u16 cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_instruction, frame_locals;
	__u16 frame_entry, entry_mark; /* a byte, and its value in a frame that C has called */
	__u16 code_size, code_name, code_qualname, code_file, code_first_line, code_lines;
	__u16 bytes_data, ascii_data, unicode_data;
	__u16 type_size, type_dict_offset, type_keys, dict_keys, dict_values, values_items;
	/* Only in 3.10, for want of `code_qualname`: */
	__u16 frame_operands, frame_generator, generator_qualname;
	__u16 function_code, function_qualname, type_mro, type_dict;
};

#define PYTHON_FIRST_MINOR 10
#define PYTHON_TRAMPOLINE_MINOR 12

/* What all these versions have in the same place. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_TYPE_BASIC_SIZE 32
#define PYTHON_STRING_STATE 32
#define PYTHON_GIL_LAST_HOLDER 8

/* The addresses in its runtime_file, whose version is the minor one. */
enum python_address {
	PYTHON_RUNTIME,
	PYTHON_CODE_TYPE,
};

/* The unwind rule of a trampoline of -X perf on x86-64, where it has `size` bytes of the stack. */
#define PYTHON_TRAMPOLINE_RULE(size, frame_pointer)                                                \
	{                                                                                          \
		.kind = RULE_OFFSET, .cfa_register = GPR_SP, .cfa_offset = (size),                 \
		.place = { [SLOT_RETURN] = PLACE_AT_CFA, [SLOT_FP] = (frame_pointer) },            \
		.offset = { [SLOT_RETURN] = -8, [SLOT_FP] = -16 },                                 \
	}

/* The blob of a code object. A string's blob has the bytes per character as its form. */
struct python_code {
	__u64 name, qualname, file, lines; /* keys of blobs; `qualname` may be 0 */
	__u32 first_line, minor;
};
