/* Follows the paths through some code, and notes the frame at each instruction. */
#pragma once

#include "daemon/elf/arch/arch.h"
#include "daemon/elf/unwind/infer.h"

#define MEMORY_PER_BYTE (sizeof(u16) + sizeof(u32) + sizeof(u8))

enum mark {
	MARK_ENTRY = 1 << 0,	 /* a function starts here */
	MARK_GUESSED = 1 << 1,	 /* as it seems */
	MARK_BLOCK = 1 << 2,	 /* an instruction that the one before need not lead to */
	MARK_COVERED = 1 << 3,	 /* within an instruction that has a frame */
	MARK_SWITCH = 1 << 4,	 /* an indirect jump */
	MARK_NO_RETURN = 1 << 5, /* an entry from which no path leaves */
	MARK_TRAMPOLINE = 1 << 6,
	MARK_AFTER_CALL = 1 << 7, /* the next instruction that is no padding */
	MARK_PADDING = 1 << 8,
};

struct branch {
	u32 offset;
	struct frame_shape frame;
};

typedef VECTOR(struct branch) branches;

/* What an attempt has met on its paths. */
struct evidence {
	bool leaves;  /* a return, or a jump to what may be another function */
	bool adds_up; /* it does so with an empty frame, or joins an earlier attempt at its height
		       */
	bool calls;   /* a call, with the stack aligned as the ABI demands */
};

struct inference {
	const struct code_gap *gap;
	u32 size;
	u16 *marks;
	u32 *frame_at; /* for each instruction's first byte: its frame's id in `frames` + 1 */
	u8 *length_at;
	struct pool frames;
	u64 steps_left;
	VECTOR(u32) visited;  /* by the current attempt, in order */
	branches pending;     /* within the current stretch */
	branches resumptions; /* after calls */
	bool guessing;
	bool must_return; /* every path has to end in a return with an empty frame */
	bool is_v8;
	struct evidence evidence;
};

bool inference_decode(const struct inference *inference, u32 offset, struct frame_shape *frame,
		      struct instruction *instruction);

const struct frame_shape *inference_frame(const struct inference *inference, u32 offset);

void inference_undo_to(struct inference *inference, size_t visited_count);

bool looks_like_builtin(const struct inference *inference, u32 offset);

/* Follows all that can be reached without returning from a call; undone on a contradiction. */
bool inference_follow_stretch(struct inference *inference, struct branch start);

/* A function that ends in a call shows itself only by making its frame fit for that call. */
bool evidence_is_convincing(const struct evidence *evidence, const struct frame_shape *first);

/*
 * Follows the code from an offset. A contradiction after a call only shows that the call does not
 * return. A guess is kept only if something speaks for it.
 */
bool inference_attempt(struct inference *inference, u32 offset, struct frame_shape frame);

/*
 * A function reaches from its entry to the last instruction with a frame before the next entry.
 * A guessed entry is a function only if no symbol claims it, which the symbol table sees to.
 */
void inference_add_extents(const struct inference *inference, struct symbol_table *symbols);

struct inference inference_for(const struct code_gap *gap);

void inference_release(struct inference *inference);
