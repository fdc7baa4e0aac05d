/*
 * With -X perf, CPython enters each function through a copy of a few instructions in generated
 * code. On x86-64, some of its versions keep no frame pointer there. The same rules serve an
 * innermost frame in any generated code that is at such instructions.
 */
#pragma once

#include "bpf/shared/python_layouts.h"
#include "bpf/unwind/unwinder.h"

/* The JIT compiler of 3.15 leaves the frame pointer alone, on a record that was made for it. */
INLINE bool python_lends_frame_record(const struct unwinder *unwinder)
{
	const struct runtime_file *file = &unwinder->runtime.met[RUNTIME_PYTHON];
	__u64 number = file->version;

	OPAQUE(number);
	return file->id && number < sizeof(python_layouts) / sizeof(python_layouts[0]) &&
	       python_layouts[number].minor >= 15;
}

#ifdef __TARGET_ARCH_x86

INLINE bool set_trampoline(struct unwinder *unwinder, int size, __u8 fp_place)
{
	unwinder->runtime.trampoline = (struct unwind_rule)PYTHON_TRAMPOLINE_RULE(size, fp_place);
	return true;
}

/* Whether the code in a word begins with the first `size` bytes of `bytes`. */
INLINE bool begins_with(__u64 code, const char *bytes, int size)
{
	__u64 wanted = 0;

	__builtin_memcpy(&wanted, bytes, size);
	return (code ^ wanted) << (64 - 8 * size) == 0;
}
#define BEGINS_WITH(code, bytes) begins_with(code, bytes, sizeof(bytes) - 1)

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SUB_8_RSP "\x48\x83\xec\x08"
#define ADD_8_RSP "\x48\x83\xc4\x08"
#define PUSH_RBP "\x55"
#define MOV_RSP_RBP "\x48\x89\xe5"
#define CALL_RCX "\xff\xd1"
#define POP_RBP "\x5d"
#define RET "\xc3"

/* Whether a frame in generated code is in a trampoline, and then has `runtime.trampoline`. */
GLOBAL int find_python_trampoline(struct unwinder *unwinder)
{
	__u64 code;

	if (!unwinder ||
	    (unwinder->state.after_call && !unwinder->runtime.met[RUNTIME_PYTHON].id) ||
	    unwinder->lane || bpf_probe_read_user(&code, sizeof(code), (void *)unwinder->state.pc))
		return false;
	if (BEGINS_WITH(code, ADD_8_RSP RET) || BEGINS_WITH(code, CALL_RCX ADD_8_RSP RET))
		return set_trampoline(unwinder, 16, PLACE_SAME);
	if (BEGINS_WITH(code, MOV_RSP_RBP CALL_RCX POP_RBP RET) ||
	    BEGINS_WITH(code, CALL_RCX POP_RBP RET) || BEGINS_WITH(code, POP_RBP RET))
		return set_trampoline(unwinder, 16, PLACE_AT_CFA);
	if (BEGINS_WITH(code, RET) || BEGINS_WITH(code, SUB_8_RSP CALL_RCX) ||
	    BEGINS_WITH(code, PUSH_RBP MOV_RSP_RBP CALL_RCX) ||
	    BEGINS_WITH(code, ENDBR64 SUB_8_RSP) || BEGINS_WITH(code, ENDBR64 PUSH_RBP MOV_RSP_RBP))
		return set_trampoline(unwinder, 8, PLACE_SAME);
	return false;
}

#else

GLOBAL int find_python_trampoline(struct unwinder *unwinder __attribute__((unused)))
{
	return false;
}

#endif
