/* CPython, as BPF reads it and tells the daemon of it. */
#pragma once

#include <linux/types.h>

/* Sizes, and offsets of members. A member that a build lacks has 0. */
struct python_layout {
	/* These are the `offsets` of its runtime_file. Since 3.13 they come from its own table. */
	__u16 runtime_interpreters, interpreter_next, interpreter_threads, interpreter_gil;
	__u16 thread_next, thread_id, thread_frame;
	__u16 frame_previous, frame_code, frame_instruction, frame_locals, frame_entry;
	__u16 code_size, code_name, code_qualname, code_file, code_first_line, code_lines;
	__u16 frame_copy, code_copies; /* without the GIL each thread has a copy of the bytecode */
	__u16 object_type, bytes_data, ascii_data, unicode_data;

	__u16 minor, is_free_threaded;
	__u16 runtime_gil;
	__u16 gil_size; /* without its two mutexes, whose size depends on the machine */
	__u16 thread_cframe, cframe_frame, cframe_previous;
	__u16 entry_mark;   /* the byte at `frame_entry` in a frame that C has called */
	__u16 code_version; /* since 3.12 an interpreter numbers its code objects */
	__u16 string_kind_bit;
	__u16 type_dict_offset, type_keys, dict_keys, dict_values, values_items;
	__u16 managed_dict; /* how far before an instance its dictionary is */
	/* Only up to 3.10, for want of `code_qualname`: */
	__u16 frame_operands, frame_generator, generator_qualname;
	__u16 function_code, function_qualname, type_mro, type_dict;
};

#define PYTHON_TRAMPOLINE_MINOR 12

/* From an object's `object_type`, in all these versions. */
#define PYTHON_OBJECT_LENGTH 8
#define PYTHON_TYPE_BASIC_SIZE 24
#define PYTHON_STRING_STATE 24

#define PYTHON_GIL_LAST_HOLDER 8

/* The addresses in its runtime_file, whose version is the number of its layout. */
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
	__u64 name, qualname, file, lines; /* keys of blobs */
	__u32 first_line, minor;
};
