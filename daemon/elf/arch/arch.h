/* What the daemon knows of machine code. Each folder here gives it for one machine. */
#pragma once

#include "daemon/elf/unwind/frame.h"
#include "daemon/elf/unwind/table.h"
#include "lib/elf/arch/machine.h"

#ifdef __TARGET_ARCH_arm64
#define ARCH_INSTRUCTION_ALIGNMENT 4
#define ARCH_CONTEXT_START_NAME "__startcontext"
#define ARCH_CONTEXT_CLUE "setcontext"
#define ARCH_CONTEXT_BEYOND 80
#else
#define ARCH_INSTRUCTION_ALIGNMENT 1
#define ARCH_CONTEXT_START_NAME "__start_context"
#define ARCH_CONTEXT_CLUE "makecontext"
#define ARCH_CONTEXT_BEYOND 0
#endif

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to the target, or the next instruction */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_STOP,
};

struct instruction {
	u8 length;
	enum flow flow;
	bool has_target;
	s64 target; /* from the instruction's start */
	bool is_padding;
	bool starts_function; /* most likely: the mark of an indirect call's target */
};

/* Decodes an instruction and applies it to `frame`, unless that is NULL; false if it is invalid. */
bool arch_run_instruction(const u8 *code, size_t size, struct frame_shape *frame,
			  struct instruction *instruction);

/* Whether a frame is as the ABI wants it for a call. */
bool arch_frame_fits_call(const struct frame_shape *frame);

/* The length of the code that returns from a signal, if that is what is here; or 0. */
size_t arch_signal_trampoline_size(const u8 *code, size_t size);

/* Whether the byte before a trampoline at an offset can stand for it alone. */
bool arch_has_byte_to_spare(const u8 *code, size_t offset);

/*
 * The address that makecontext() gives a coroutine to return to, or 0. The code, at `address`, is
 * the function ARCH_CONTEXT_CLUE and ARCH_CONTEXT_BEYOND bytes more.
 */
u64 arch_context_start(const u8 *code, size_t size, u64 address);

/* The offset from a register at which an instruction reads a word, as of a member; or 0. */
u64 arch_member_offset(const u8 *code, size_t size);

/* Whether code at this offset of a PLT is reached with an empty frame. */
bool arch_is_plt_entry(const u8 *plt, size_t size, size_t offset);

/* What Go's own table says of some code. */
struct go_frame {
	u32 size;
	bool switches_stack;
	bool is_injected; /* a signal handler has made it look as if the function had been called */
};

/* The rule for that code. */
struct unwind_rule arch_go_rule(struct go_frame frame);

/* Adds the rules of a function, at a file offset, that has no frame and yet switches stacks. */
void arch_go_add_switch(const u8 *code, size_t size, u64 offset, struct table_builder *table);

#ifdef __TARGET_ARCH_x86
/*
 * Adds the rules for the ends of a stretch with one frame size, in a function that switches stacks,
 * where the frame pointer is not yet or no longer the function's own.
 */
void arch_go_add_edges(const u8 *code, size_t size, u64 offset, u32 frame_size,
		       struct table_builder *table);
#else
#define arch_go_add_edges(...) ((void)0)
#endif
