/* Unwind tables, as the daemon builds them and both it and BPF read them. */
#pragma once

#include <linux/types.h>

#include "bpf/shared/arch.h"

enum rule_kind {
	RULE_NONE,	  /* nothing is known of this code: try the frame pointer */
	RULE_OFFSET,	  /* cfa = register + offset */
	RULE_INDIRECT,	  /* cfa = *(register + offset + 8 * index) + 8 * addend */
	RULE_SIGNAL,	  /* the kernel saved all registers here */
	RULE_OUTERMOST,	  /* there is no caller */
	RULE_FIBER_START, /* no call returns to the next address: a fiber's first function does */
	RULE_PADDING,	  /* nor to the function after this, which a fiber may have been given */
	/* Go has left a goroutine's stack, and cfa = that stack's pointer + 8, which is */
	RULE_GO_SYSTEMSTACK, /* g.m.curg.sched.sp, with g in register and curg at offset in m */
	RULE_GO_CGOCALL,     /* g.stack.hi - depth, with depth and g at register + offset */
	RULE_RUNTIME, /* like the generated code of the file's runtime, or else by frame pointer */
	RULE_UNSUPPORTED, /* the binary has a rule that does not fit this form */
};

/* In the runtime's struct g, for the versions of Go that need those two rules. */
#define GO_G_STACK_HI 8
#define GO_G_M 48
#define GO_G_SCHED_SP 56

/* Where the caller's value of a register is. */
enum rule_place {
	PLACE_SAME,	    /* where it is now; for the stack pointer, it is the cfa */
	PLACE_LOST,	    /* nowhere */
	PLACE_AT_CFA,	    /* in memory at cfa + offset */
	PLACE_IS_CFA,	    /* it is cfa + offset */
	PLACE_AT_REG = 64,  /* plus a register's number: in memory at that register + offset */
	PLACE_IS_REG = 128, /* plus a register's number: it is that register + offset */
};

enum rule_slot {
	SLOT_RETURN,
	SLOT_SP,
	SLOT_FP,
	SLOT_COUNT = 8,
};

/* How to get from a frame to its caller. The cfa is the stack pointer before the call. */
struct unwind_rule {
	__u8 kind;
	__u8 cfa_register;
	__u8 cfa_index; /* a register's number + 1, or 0 */
	__s8 cfa_addend;
	__s32 cfa_offset;
	__u8 place[SLOT_COUNT];
	__s16 offset[SLOT_COUNT];
};

#define CELL_WORDS 8

/* The unit of table memory, and of one BPF map lookup. */
union unwind_cell {
	__u32 words[CELL_WORDS];
	struct unwind_rule rule;
};

#define TABLE_PAGE_BITS 12
#define ROW_RULE_BITS (32 - TABLE_PAGE_BITS)

/*
 * A table is three runs of cells in one arena. Rows are words in order of file offset, each with
 * its offset within a page above the number of its rule, and hold until the next row. The index
 * has a word for each page and one more: the number of the page's first row. Row 0 is in no page.
 */
struct unwind_table {
	__u32 arena;
	__u32 index, rows, rules; /* their first cells */
	__u32 first_page, pages;
	__u32 text_offset; /* of the page where the file's code begins */
	__u32 spots;	   /* with that and the cells before the rows, see moved_text.h */
};

/* Why a walk ended. */
enum walk_end {
	WALK_GOES_ON,
	WALK_WHOLE,
	WALK_NEEDS_TABLE, /* the daemon finishes it from a copy of the stack */
	WALK_TOO_DEEP,
	WALK_NO_RULE,
	WALK_UNSUPPORTED_RULE,
	WALK_LOST_REGISTER,
	WALK_UNREADABLE_STACK,
	WALK_BAD_ADDRESS,
	WALK_FOREIGN_CODE,
	WALK_TOO_MANY_FILES,
	WALK_NO_ROOM_FOR_COPY,
	WALK_MOVED_ON, /* the thread had left its wait */
	WALK_NO_KNOWN_START,
	WALK_NO_FRAME_POINTERS,
	WALK_ENDS,
};

/* From a runtime that is asked to unwind generated code. */
#define WALK_NOT_ITS_CODE (WALK_ENDS + 1)

struct script_place {
	__u64 function; /* the runtime's object for it */
	__u64 address;	/* in its generated code, or 0 */
};

/* In place of a frame whose mapping has not been looked up. A step takes it only as FRAME_SCRIPT.
 */
#define UNKNOWN_CODE 0

/* What a runtime's step is asked about, and what it finds besides the caller. */
struct generated_step {
	__u64 code;  /* the frame, with its address */
	__u64 shown; /* what the stack gets for it; FRAME_GENERATED unless the step says otherwise
		      */
	struct script_place place; /* with FRAME_SCRIPT */
};

#define WALK_MAX_FRAMES 512

struct address_range {
	__u64 start, size;
};

/* The stacks that a thread has without any fiber. */
struct thread_stacks {
	struct address_range own, for_signals;
	__u64 first_sp; /* of the program */
};

/* The registers of one frame. */
struct unwind_state {
	__u64 pc;
	__u64 registers[GPR_COUNT];
	__u32 known;	  /* a bit for each register that has a value */
	__u32 in_memory;  /* of those, the ones that hold their value's address, read only if needed
			   */
	__u32 after_call; /* pc is just past the instruction that the frame is in */
	__u32 chained;	  /* the frame pointer led here */
#ifdef ARCH_SIGNS_RETURNS
	__u64 signature_bits;
#endif
	struct thread_stacks stacks; /* filled in only where they are needed */
};

/* The few of them that quick_step.h follows. */
struct quick_state {
	__u64 address; /* as unwind_address() */
	__u64 pc, sp, fp;
	__u64 fp_at; /* where a callee has saved the frame pointer; 0 if `fp` has it */
};

/* An address within the instruction that the frame is in: a call may be a function's last. */
static inline __u64 unwind_address(const struct unwind_state *state)
{
	return state->pc - state->after_call;
}
