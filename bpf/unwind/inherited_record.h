/*
 * Generated code that leaves the frame pointer alone inherits it from a native function, and a step
 * by it passes over every frame up to that function's caller.
 */
#pragma once

#include "bpf/runtimes/python/trampoline.h"

#ifdef __TARGET_ARCH_x86

#define DIRECT_CALL 0xe8
#define PROLOGUE_SIZE 32
#define MOV_RSP_RBP_BYTES 0xe58948
/* What follows that in a builtin of V8, which may drop its frame and jump to generated code. */
#define PUSH_FRAME_TYPE 0x6a
#define PUSH_CONTEXT 0x56

/*
 * Whether the frame pointer has led from generated code to a file, and the call there went to a
 * function of that file which makes a frame record: the record was then that function's.
 */
GLOBAL int came_by_inherited_record(struct unwinder *unwinder)
{
	if (!unwinder)
		return false;

	const struct mapping *mapping = &unwinder->mapping;
	__u64 callee = unwinder->stack.count - 1, pc = unwinder->state.pc;
	__u8 code[PROLOGUE_SIZE] __attribute__((aligned(8)));

	OPAQUE(callee);
	if (callee >= WALK_MAX_FRAMES || !(unwinder->stack.frames[callee] & FRAME_ANONYMOUS) ||
	    mapping->first_frame & FRAME_ANONYMOUS || unwinder->lane ||
	    python_lends_frame_record(unwinder) || bpf_probe_read_user(code, 8, (void *)pc - 8) ||
	    code[3] != DIRECT_CALL)
		return false;

	__u64 target = pc + *(__s32 *)(code + 4);

	if (target - mapping->start >= mapping->end - mapping->start ||
	    bpf_probe_read_user(code, sizeof(code), (void *)target))
		return false;
#pragma unroll
	for (int i = 0; i < PROLOGUE_SIZE - 3; i++)
		if ((code[i] | code[i + 1] << 8 | code[i + 2] << 16) == MOV_RSP_RBP_BYTES)
			return code[i + 3] != PUSH_FRAME_TYPE && code[i + 3] != PUSH_CONTEXT;
	return false;
}

#else

#define came_by_inherited_record(unwinder) false

#endif
