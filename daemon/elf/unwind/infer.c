#include "daemon/elf/unwind/infer.h"

#include "daemon/elf/unwind/inference.h"
#include "lib/base/budget.h"

/* Each function found not to return may show that its callers do not either. */
#define MAX_PASSES 3

/* Of the code that starts or ends a fiber. */
#define MAX_STUB_INSTRUCTIONS 16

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
		if (!inference_decode(inference, offset, NULL, &instruction)) {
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
	inference_attempt(inference, offset, (struct frame_shape){ .kind = RULE_OUTERMOST });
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
		if (inference_follow_stretch(inference, start) &&
		    evidence_is_convincing(&inference->evidence, &start.frame))
			inference->marks[offset] |= MARK_ENTRY;
		inference_undo_to(inference, 0);
	}
	inference->guessing = false;
}

static void follow_plt(struct inference *inference)
{
	for (u32 offset = 0; offset < inference->size; offset += ARCH_INSTRUCTION_ALIGNMENT)
		if (arch_is_plt_entry(inference->gap->code, inference->size, offset))
			inference_attempt(inference, offset, frame_at_entry());
}

/* Starts afresh; returns whether it has found more functions that do not return. */
static bool follow_entries(struct inference *inference)
{
	bool learned = false;

	for (u32 offset = 0; offset < inference->size; offset++) {
		const struct frame_shape *frame = inference_frame(inference, offset);

		if (frame && frame->kind != RULE_SIGNAL)
			inference->frame_at[offset] = 0;
		if (!(inference->marks[offset] & MARK_TRAMPOLINE))
			inference->marks[offset] &= ~MARK_COVERED;
	}
	follow_program_entry(inference);
	for (u32 offset = 0; offset < inference->size; offset++) {
		u16 *marks = &inference->marks[offset];

		if ((*marks & (MARK_ENTRY | MARK_COVERED)) == MARK_ENTRY &&
		    inference_attempt(inference, offset, frame_at_entry()) &&
		    !inference->evidence.leaves) {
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
		    !(at_switch.kind && inference_attempt(inference, offset, at_switch)) &&
		    inference_attempt(inference, offset, frame_at_entry())) {
			inference->marks[offset] |= MARK_GUESSED;
			at_switch.kind = RULE_NONE;
		}

		const struct frame_shape *frame = inference_frame(inference, offset);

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
		if (!inference_decode(inference, offset, &frame, &next))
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
		const struct frame_shape *frame = inference_frame(inference, offset);
		struct unwind_rule rule = frame ? frame_rule(frame) : (struct unwind_rule){};

		if (!frame && inference->marks[offset] & MARK_PADDING)
			rule.kind = RULE_PADDING;
		if (frame || !(inference->marks[offset] & MARK_COVERED))
			table_builder_add(table, inference->gap->range.offset + offset, &rule);
	}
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
	inference_add_extents(&inference, symbols);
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
			inference_attempt(&inference, offset, frame_at_entry());
	for (u32 offset = 0; offset < inference.size; offset++) {
		const struct frame_shape *frame = inference_frame(&inference, offset);
		struct unwind_rule rule = frame ? frame_rule(frame) : *around;

		if (frame || !(inference.marks[offset] & MARK_COVERED))
			table_builder_add(table, gap->range.offset + offset, &rule);
	}
}
