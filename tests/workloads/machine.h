/* What the workloads say in machine code. */
#pragma once

#include <stdint.h>

#ifdef __aarch64__

#define SAVED_REGISTER "x19"
#define SAVED_REGISTERS "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30"
#define COUNT_DOWN(label) "subs x0, x0, #1; b.gt " label
#define SKIP_FAULT(context) ((context)->uc_mcontext.pc += 4)

/* stp x29, x30, [sp, #-SIZE]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #SIZE; ret */
#define CALL_ARGUMENT(size)                                                                        \
	{                                                                                          \
		0xa9807bfd | (128 - (size) / 8) << 15, 0x910003fd, 0xd63f0000,                     \
			0xa8c07bfd | (size) / 8 << 15, 0xd65f03c0                                  \
	}

/* Generated code with its frame record at the bottom can be left only for a frame with a record. */
#define CALLS_GENERATED_CODE __attribute__((optimize("no-omit-frame-pointer")))

#else

#define SAVED_REGISTER "rbx"
#define SAVED_REGISTERS "rbx", "rbp", "r12", "r13", "r14", "r15"
#define COUNT_DOWN(label) "dec %rdi; jg " label
#define SKIP_FAULT(context) ((context)->uc_mcontext.gregs[REG_RIP] += 2)

/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
#define CALL_ARGUMENT(size)                                                                        \
	{                                                                                          \
		0xe5894855, 0xc35dd7ff                                                             \
	}
#define CALLS_GENERATED_CODE

#endif
