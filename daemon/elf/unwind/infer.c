#include "daemon/elf/unwind/infer.h"

#include "daemon/elf/arch/arch.h"
#include "lib/base/budget.h"

/* Failed attempts are undone and others made, so the work has a limit of its own. */
#define STEPS_PER_BYTE 6
#define MEMORY_PER_BYTE (sizeof(u16) + sizeof(u32) + sizeof(u8))

/* Each function found not to return may show that its callers do not either. */
#define MAX_PASSES 3

/* Of the code that starts or ends a fiber. */
#define MAX_STUB_INSTRUCTIONS 16

/* V8 begins each builtin at a multiple of this, after one or more of these bytes. */
#define BUILTIN_ALIGNMENT 32
#define BUILTIN_FILLER 0xcc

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

static bool decode(const struct inference *inference, u32 offset, struct frame_shape *frame,
		   struct instruction *instruction)
{
	return arch_run_instruction(inference->gap->code + offset, inference->size - offset, frame,
				    instruction);
}

static const struct frame_shape *known_frame(const struct inference *inference, u32 offset)
{
	u32 id = inference->frame_at[offset];

	return id ? pool_at(&inference->frames, id - 1) : NULL;
}

static bool frames_agree(const struct frame_shape *a, const struct frame_shape *b)
{
	/* A new thread and its parent may share the code that exits. */
	if (a->kind != RULE_OFFSET || b->kind != RULE_OFFSET)
		return true;
	if (a->height == b->height || a->height == FRAME_UNKNOWN || b->height == FRAME_UNKNOWN)
		return true;
	return frame_is_anchored(a) && a->anchor == b->anchor &&
	       a->anchor_height == b->anchor_height;
}

static void undo_to(struct inference *inference, size_t visited_count)
{
	while (inference->visited.count > visited_count)
		inference->frame_at[inference->visited.items[--inference->visited.count]] = 0;
}

/* Leaving a function with an empty frame is a tail call, and speaks for the heights so far. */
static void note_departure(struct inference *inference, const struct frame_shape *frame)
{
	inference->evidence.leaves = true;
	inference->evidence.adds_up |= frame_is_empty(frame);
}

static bool looks_like_builtin(const struct inference *inference, u32 offset)
{
	const struct code_gap *gap = inference->gap;

	return inference->is_v8 && (gap->range.address + offset) % BUILTIN_ALIGNMENT == 0 &&
	       offset && gap->code[offset - 1] == BUILTIN_FILLER &&
	       gap->code[offset] != BUILTIN_FILLER;
}

static void branch_to(struct inference *inference, s64 offset, const struct frame_shape *frame)
{
	if (offset < 0 || offset >= inference->size || inference->marks[offset] & MARK_ENTRY ||
	    (looks_like_builtin(inference, offset) && !frame_is_anchored(frame)))
		note_departure(inference, frame);
	else
		VECTOR_PUSH(&inference->pending, (struct branch){ offset, *frame });
}

/* After a call that never returns comes another function, perhaps after some padding. */
static bool call_may_return(const struct inference *inference, u32 offset,
			    const struct instruction *call)
{
	u64 callee = offset + call->target;
	struct instruction next;

	if (call->has_target && callee < inference->size &&
	    inference->marks[callee] & MARK_NO_RETURN)
		return false;
	for (offset += call->length; offset < inference->size; offset += next.length) {
		if (inference->marks[offset] & MARK_ENTRY ||
		    !decode(inference, offset, NULL, &next))
			return false;
		if (!next.is_padding)
			return !next.starts_function;
	}
	return false;
}

static bool stays_on_way_to_return(const struct inference *inference, const struct branch *at,
				   const struct instruction *instruction)
{
	if (instruction->flow == FLOW_RETURN)
		return frame_is_empty(&at->frame);
	if (instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP)
		return (u64)(at->offset + instruction->target) < inference->size;
	return instruction->flow == FLOW_NEXT;
}

/* Notes where an instruction leads, other than straight on; false if it contradicts the frame. */
static bool note_flow(struct inference *inference, const struct branch *at,
		      const struct instruction *instruction)
{
	s32 height = at->frame.height;

	if (inference->guessing && at->frame.kind == RULE_OFFSET && height < FRAME_EMPTY &&
	    !frame_is_anchored(&at->frame))
		return false;
	if (inference->must_return && !stays_on_way_to_return(inference, at, instruction))
		return false;
	switch (instruction->flow) {
	case FLOW_BRANCH:
	case FLOW_JUMP:
		branch_to(inference, at->offset + instruction->target, &at->frame);
		return true;
	case FLOW_INDIRECT_JUMP:
		inference->marks[at->offset] |= MARK_SWITCH;
		inference->evidence.leaves = true;
		inference->evidence.adds_up |= inference->gap->is_plt;
		return true;
	case FLOW_RETURN:
		note_departure(inference, &at->frame);
		return height == FRAME_EMPTY || height == FRAME_UNKNOWN;
	case FLOW_CALL:
		if (call_may_return(inference, at->offset, instruction))
			VECTOR_PUSH(&inference->resumptions,
				    (struct branch){ at->offset + instruction->length, at->frame });
		/* Code may break the rule when it calls its own, but a guess does not get to. */
		inference->evidence.calls = true;
		return !inference->guessing || arch_frame_fits_call(&at->frame);
	default:
		return true;
	}
}

/*
 * A builtin of V8 may pop its return address and push it back anywhere. For a tail call it gives up
 * its frame pointer early, and writes the new arguments over what is left of its frame.
 */
static bool may_move_return_address(const struct frame_shape *before,
				    const struct frame_shape *after)
{
	return after->height < FRAME_EMPTY ||
	       (after->height > FRAME_EMPTY && frame_is_anchored(before) &&
		!frame_is_anchored(after));
}

/* Follows one run of instructions; false if it contradicts what is known. */
static bool follow(struct inference *inference, struct branch at)
{
	while (at.offset < inference->size) {
		const struct frame_shape *known = known_frame(inference, at.offset);
		struct frame_shape before = at.frame;
		struct instruction instruction;

		if (known) {
			bool is_earlier = inference->marks[at.offset] & MARK_COVERED;

			inference->evidence.leaves |= is_earlier;
			inference->evidence.adds_up |=
				is_earlier && known->height == at.frame.height;
			return frames_agree(known, &at.frame);
		}
		if (!inference->steps_left || !budget_allows(0) ||
		    !decode(inference, at.offset, &at.frame, &instruction))
			return false;
		inference->steps_left--;
		if (inference->is_v8 && may_move_return_address(&before, &at.frame))
			at.frame.height = FRAME_UNKNOWN;
		inference->frame_at[at.offset] = pool_intern(&inference->frames, &before) + 1;
		inference->length_at[at.offset] = instruction.length;
		VECTOR_PUSH(&inference->visited, at.offset);

		if (!note_flow(inference, &at, &instruction))
			return false;
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			return true;
		at.offset += instruction.length;
		if (at.offset < inference->size && inference->marks[at.offset] & MARK_ENTRY)
			break;
	}
	inference->evidence.leaves = true;
	return true;
}

/* Follows all that can be reached without returning from a call; undone on a contradiction. */
static bool follow_stretch(struct inference *inference, struct branch start)
{
	size_t visited_count = inference->visited.count;
	size_t resumption_count = inference->resumptions.count;
	struct evidence evidence = inference->evidence;

	inference->pending.count = 0;
	VECTOR_PUSH(&inference->pending, start);
	while (inference->pending.count) {
		if (follow(inference, inference->pending.items[--inference->pending.count]))
			continue;
		undo_to(inference, visited_count);
		inference->resumptions.count = resumption_count;
		inference->evidence = evidence;
		return false;
	}
	return true;
}

/* A function that ends in a call shows itself only by making its frame fit for that call. */
static bool is_convincing(const struct evidence *evidence, const struct frame_shape *first)
{
	return evidence->adds_up || (evidence->calls && first->height == FRAME_EMPTY);
}

/*
 * Follows the code from an offset. A contradiction after a call only shows that the call does not
 * return. A guess is kept only if something speaks for it.
 */
static bool attempt(struct inference *inference, u32 offset, struct frame_shape frame)
{
	if (inference->frame_at[offset])
		return false;
	inference->visited.count = inference->resumptions.count = 0;
	inference->evidence = (struct evidence){};
	if (!follow_stretch(inference, (struct branch){ offset, frame }))
		return false;
	for (size_t i = 0; i < inference->resumptions.count; i++)
		follow_stretch(inference, inference->resumptions.items[i]);
	if (inference->guessing && !is_convincing(&inference->evidence, &frame)) {
		undo_to(inference, 0);
		return false;
	}
	for (size_t i = 0; i < inference->visited.count; i++) {
		u32 start = inference->visited.items[i];

		for (u32 at = start; at < start + inference->length_at[start]; at++)
			inference->marks[at] |= MARK_COVERED;
	}
	return true;
}

/* The trampoline is returned to, so the byte before it is looked up in its place. */
static void add_signal_trampoline(struct inference *inference, u32 offset, u32 size,
				  struct symbol_table *symbols)
{
	struct frame_shape frame = { .kind = RULE_SIGNAL };

	if (arch_has_byte_to_spare(inference->gap->code, offset))
		offset--, size++;
	inference->frame_at[offset] = pool_intern(&inference->frames, &frame) + 1;
	for (u32 at = offset; at < offset + size; at++)
		inference->marks[at] |= MARK_COVERED | MARK_TRAMPOLINE;
	/* A mere label would yield to a function before it whose size is only a guess. */
	symbol_table_add(symbols, inference->gap->range.address + offset, size,
			 inference->gap->is_vdso ? VDSO_TRAMPOLINE_NAME : SIGNAL_TRAMPOLINE_NAME,
			 inference->gap->is_vdso ? SYMBOL_LABEL : SYMBOL_LOCAL, false);
}

static void sweep(struct inference *inference, struct symbol_table *symbols)
{
	const struct code_gap *gap = inference->gap;
	struct instruction instruction;
	enum flow before = FLOW_STOP;

	for (size_t i = 0; i < gap->entries.count; i++)
		inference->marks[gap->entries.items[i]] |= MARK_ENTRY;
	for (u32 offset = 0, next; offset < inference->size; offset = next) {
		size_t trampoline =
			arch_signal_trampoline_size(gap->code + offset, inference->size - offset);

		next = offset + ARCH_INSTRUCTION_ALIGNMENT;
		if (trampoline) {
			add_signal_trampoline(inference, offset, trampoline, symbols);
			next = offset + trampoline;
			continue;
		}
		if (!decode(inference, offset, NULL, &instruction)) {
			before = FLOW_STOP;
			continue;
		}
		/* Data in the code may have led the sweep astray; a symbol sets it right. */
		while (next < offset + instruction.length && !(inference->marks[next] & MARK_ENTRY))
			next++;
		if (instruction.is_padding && next % FUNCTION_ALIGNMENT == 0 && before == FLOW_NEXT)
			before = FLOW_STOP;
		for (u32 at = offset; instruction.is_padding && at < next; at++)
			inference->marks[at] |= MARK_PADDING;
		if (instruction.is_padding)
			continue;
		if (before != FLOW_NEXT && before != FLOW_BRANCH)
			inference->marks[offset] |=
				MARK_BLOCK | (before == FLOW_CALL ? MARK_AFTER_CALL : 0);
		before = instruction.flow;

		u64 target = offset + instruction.target;

		if (instruction.flow == FLOW_CALL && instruction.has_target &&
		    target < inference->size && target != next)
			inference->marks[target] |= MARK_ENTRY;
	}
}

/* A library's entry point may be any function. The true start of a program never returns. */
static void follow_program_entry(struct inference *inference)
{
	u64 offset = inference->gap->program_entry - inference->gap->range.address;

	if (offset >= inference->size)
		return;
	inference->marks[offset] |= MARK_ENTRY;
	attempt(inference, offset, (struct frame_shape){ .kind = RULE_OUTERMOST });
}

/*
 * Whether a call into another file returns cannot be seen here. But the rest of a function does not
 * work as a function's start: with an empty frame it would pop too much, or misalign its next call.
 */
static void find_entries_after_calls(struct inference *inference)
{
	inference->guessing = true;
	for (u32 offset = 0; offset < inference->size; offset++) {
		struct branch start = { offset, frame_at_entry() };

		if ((inference->marks[offset] & (MARK_AFTER_CALL | MARK_ENTRY)) !=
			    MARK_AFTER_CALL ||
		    inference->frame_at[offset])
			continue;
		inference->visited.count = inference->resumptions.count = 0;
		inference->evidence = (struct evidence){};
		if (follow_stretch(inference, start) &&
		    is_convincing(&inference->evidence, &start.frame))
			inference->marks[offset] |= MARK_ENTRY;
		undo_to(inference, 0);
	}
	inference->guessing = false;
}

static void follow_plt(struct inference *inference)
{
	for (u32 offset = 0; offset < inference->size; offset += ARCH_INSTRUCTION_ALIGNMENT)
		if (arch_is_plt_entry(inference->gap->code, inference->size, offset))
			attempt(inference, offset, frame_at_entry());
}

/* Starts afresh; returns whether it has found more functions that do not return. */
static bool follow_entries(struct inference *inference)
{
	bool learned = false;

	for (u32 offset = 0; offset < inference->size; offset++) {
		const struct frame_shape *frame = known_frame(inference, offset);

		if (frame && frame->kind != RULE_SIGNAL)
			inference->frame_at[offset] = 0;
		if (!(inference->marks[offset] & MARK_TRAMPOLINE))
			inference->marks[offset] &= ~MARK_COVERED;
	}
	follow_program_entry(inference);
	for (u32 offset = 0; offset < inference->size; offset++) {
		u16 *marks = &inference->marks[offset];

		if ((*marks & (MARK_ENTRY | MARK_COVERED)) == MARK_ENTRY &&
		    attempt(inference, offset, frame_at_entry()) && !inference->evidence.leaves) {
			learned |= !(*marks & MARK_NO_RETURN);
			*marks |= MARK_NO_RETURN;
		}
	}
	if (inference->gap->is_plt)
		follow_plt(inference);
	return learned;
}

/* What is left is a case of the switch before it, or a function that is called by pointer. */
static void guess_the_rest(struct inference *inference)
{
	struct frame_shape at_switch = {};

	inference->guessing = true;
	for (u32 offset = 0; offset < inference->size; offset++) {
		if (inference->marks[offset] & MARK_ENTRY)
			at_switch.kind = RULE_NONE;
		if ((inference->marks[offset] & (MARK_BLOCK | MARK_COVERED)) == MARK_BLOCK &&
		    !(at_switch.kind && attempt(inference, offset, at_switch)) &&
		    attempt(inference, offset, frame_at_entry())) {
			inference->marks[offset] |= MARK_GUESSED;
			at_switch.kind = RULE_NONE;
		}

		const struct frame_shape *frame = known_frame(inference, offset);

		/* With an empty frame it is as likely a tail call, and an entry's frame fits
		 * anyway. */
		if (frame && inference->marks[offset] & MARK_SWITCH && frame->height != FRAME_EMPTY)
			at_switch = *frame;
	}
}

/*
 * The length of a straight run of code that calls with no frame of its own, and has no way back; or
 * 0. No compiler writes that for a function that was called.
 */
static u32 stub_size(const struct inference *inference, u32 start, bool *calls_pointer)
{
	bool is_entry = inference->marks[start] & MARK_ENTRY, has_called = false;
	struct frame_shape frame = frame_at_entry();
	struct instruction next;
	u32 offset = start;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++, offset += next.length) {
		bool is_bare = frame.height <= FRAME_EMPTY && !frame_is_anchored(&frame);

		if (offset == inference->size || (i && inference->marks[offset] & MARK_ENTRY))
			return has_called ? offset - start : 0;
		if (!decode(inference, offset, &frame, &next))
			return 0;
		if (next.flow == FLOW_STOP || (next.flow == FLOW_JUMP && is_entry))
			return has_called ? offset + next.length - start : 0;
		if (next.flow == FLOW_CALL && !has_called && is_bare) {
			has_called = true;
			*calls_pointer = !next.has_target;
		} else if (next.flow != FLOW_NEXT && (next.flow != FLOW_CALL || !has_called)) {
			return 0;
		}
	}
	return 0;
}

/* A fiber's first function is called by such a stub, or is made to return to one. */
static void find_fiber_starts(struct inference *inference)
{
	u32 outermost =
		pool_intern(&inference->frames, &(struct frame_shape){ .kind = RULE_OUTERMOST }) +
		1;
	u32 planted =
		pool_intern(&inference->frames, &(struct frame_shape){ .kind = RULE_FIBER_START }) +
		1;

	for (u32 offset = 0; offset < inference->size; offset++) {
		u16 marks = inference->marks[offset];
		bool calls_pointer = false;

		if (!(marks & MARK_ENTRY) && (marks & (MARK_BLOCK | MARK_COVERED)) != MARK_BLOCK)
			continue;

		u32 size = stub_size(inference, offset, &calls_pointer);

		if (size && offset && (marks & (MARK_BLOCK | MARK_AFTER_CALL)) == MARK_BLOCK &&
		    !inference->frame_at[offset - 1])
			inference->frame_at[offset - 1] = planted;
		for (u32 at = offset; calls_pointer && at < offset + size; at++) {
			inference->frame_at[at] = outermost;
			inference->marks[at] |= MARK_COVERED | (at == offset ? MARK_GUESSED : 0);
		}
	}
}

static void add_rows(const struct inference *inference, struct table_builder *table)
{
	for (u32 offset = 0; offset < inference->size; offset++) {
		const struct frame_shape *frame = known_frame(inference, offset);
		struct unwind_rule rule = frame ? frame_rule(frame) : (struct unwind_rule){};

		if (!frame && inference->marks[offset] & MARK_PADDING)
			rule.kind = RULE_PADDING;
		if (frame || !(inference->marks[offset] & MARK_COVERED))
			table_builder_add(table, inference->gap->range.offset + offset, &rule);
	}
}

/*
 * A function reaches from its entry to the last instruction with a frame before the next entry.
 * A guessed entry is a function only if no symbol claims it, which the symbol table sees to.
 */
static void add_extents(const struct inference *inference, struct symbol_table *symbols)
{
	for (u32 offset = inference->size, end = 0; offset--;) {
		if (!end && inference->marks[offset] & MARK_COVERED)
			end = offset + 1;
		if (end && inference->marks[offset] & (MARK_ENTRY | MARK_GUESSED)) {
			symbol_table_add(symbols, inference->gap->range.address + offset,
					 end - offset, NULL, SYMBOL_UNNAMED, false);
			end = 0;
		}
	}
}

static struct inference inference_for(const struct code_gap *gap)
{
	return (struct inference){
		.gap = gap,
		.size = gap->range.size,
		.marks = xcalloc(gap->range.size, sizeof(u16)),
		.frame_at = xcalloc(gap->range.size, sizeof(u32)),
		.length_at = xcalloc(gap->range.size, sizeof(u8)),
		.frames = POOL_OF(struct frame_shape),
		.steps_left = gap->range.size * STEPS_PER_BYTE,
	};
}

static void inference_release(struct inference *inference)
{
	free(inference->marks);
	free(inference->frame_at);
	free(inference->length_at);
	pool_release(&inference->frames);
	free(inference->visited.items);
	free(inference->pending.items);
	free(inference->resumptions.items);
}

void infer_rules(const struct code_gap *gap, struct table_builder *table,
		 struct symbol_table *symbols)
{
	if (!budget_allows(gap->range.size * MEMORY_PER_BYTE))
		return;

	CLEANUP(inference_release) struct inference inference = inference_for(gap);

	sweep(&inference, symbols);
	follow_program_entry(&inference);
	find_entries_after_calls(&inference);
	for (int pass = 1; follow_entries(&inference) && pass < MAX_PASSES; pass++)
		;
	guess_the_rest(&inference);
	find_fiber_starts(&inference);
	add_rows(&inference, table);
	add_extents(&inference, symbols);
}

/* Code from which every path returns with the stack as it was has its return address on top. */
void infer_subroutines(const struct code_gap *gap, const struct unwind_rule *around,
		       struct table_builder *table, struct symbol_table *symbols)
{
	if (!budget_allows(gap->range.size * MEMORY_PER_BYTE))
		return;

	CLEANUP(inference_release) struct inference inference = inference_for(gap);

	sweep(&inference, symbols);
	inference.guessing = inference.must_return = true;
	/* A jump to another entry is no proof here, so it is followed. */
	for (u32 offset = 0; offset < inference.size; offset++)
		if (inference.marks[offset] & MARK_ENTRY)
			inference.marks[offset] ^=
				MARK_ENTRY | (~inference.marks[offset] & MARK_BLOCK);
	for (u32 offset = 0; offset < inference.size; offset++)
		if ((inference.marks[offset] & (MARK_BLOCK | MARK_COVERED)) == MARK_BLOCK)
			attempt(&inference, offset, frame_at_entry());
	for (u32 offset = 0; offset < inference.size; offset++) {
		const struct frame_shape *frame = known_frame(&inference, offset);
		struct unwind_rule rule = frame ? frame_rule(frame) : *around;

		if (frame || !(inference.marks[offset] & MARK_COVERED))
			table_builder_add(table, gap->range.offset + offset, &rule);
	}
}

/*
 * Some builtins are jumped to from within a frame, and a block that only a table leads to may look
 * like a builtin. Such code leaves a frame that it never made.
 */
static bool has_left_foreign_frame(const struct inference *inference)
{
	for (size_t i = 0; i < inference->visited.count; i++) {
		u32 offset = inference->visited.items[i];
		struct frame_shape frame = *known_frame(inference, offset);
		struct instruction instruction;

		if (!frame.saved[SLOT_FP] && frame.overwritten & 1U << SLOT_FP &&
		    decode(inference, offset, &frame, &instruction) &&
		    instruction.flow != FLOW_NEXT)
			return true;
	}
	return false;
}

static void follow_builtins(struct inference *inference)
{
	const struct code_gap *gap = inference->gap;

	for (size_t i = 0; i < gap->entries.count; i++)
		inference->marks[gap->entries.items[i]] |= MARK_ENTRY;
	for (u32 offset = 0; offset < inference->size; offset++) {
		u16 *marks = &inference->marks[offset];

		if (!(*marks & MARK_ENTRY) &&
		    (!looks_like_builtin(inference, offset) || *marks & MARK_COVERED))
			continue;
		if (!attempt(inference, offset, frame_at_entry()))
			continue;
		if (has_left_foreign_frame(inference))
			undo_to(inference, 0);
		else if (!(*marks & MARK_ENTRY))
			*marks |= MARK_GUESSED;
	}
}

/*
 * The guesses above rest on the ABI, and builtins keep little of it: they call with any alignment,
 * and move their return addresses. But each frame that they make has a frame pointer.
 */
void infer_builtins(const struct code_gap *gap, struct table_builder *table,
		    struct symbol_table *symbols)
{
	if (!budget_allows(gap->range.size * MEMORY_PER_BYTE))
		return;

	CLEANUP(inference_release) struct inference inference = inference_for(gap);

	inference.is_v8 = true;
	follow_builtins(&inference);
	for (u32 offset = 0; offset < inference.size; offset++) {
		const struct frame_shape *frame = known_frame(&inference, offset);
		struct unwind_rule rule = { .kind = RULE_RUNTIME };
		struct instruction instruction;

		/* A builtin that calls without having made a frame is within another's. */
		if (frame && frame->height != FRAME_UNKNOWN && !frame_is_anchored(frame) &&
		    decode(&inference, offset, NULL, &instruction) && instruction.flow != FLOW_CALL)
			rule = frame_rule(frame);
		table_builder_add(table, gap->range.offset + offset, &rule);
		if (frame)
			offset += inference.length_at[offset] - 1;
	}
	add_extents(&inference, symbols);
}
