#include "daemon/elf/unwind/builtins.h"

#include "daemon/elf/unwind/inference.h"
#include "lib/base/budget.h"

/*
 * Some builtins are jumped to from within a frame, and a block that only a table leads to may look
 * like a builtin. Such code leaves a frame that it never made.
 */
static bool has_left_foreign_frame(const struct inference *inference)
{
	for (size_t i = 0; i < inference->visited.count; i++) {
		u32 offset = inference->visited.items[i];
		struct frame_shape frame = *inference_frame(inference, offset);
		struct instruction instruction;

		if (!frame.saved[SLOT_FP] && frame.overwritten & 1U << SLOT_FP &&
		    inference_decode(inference, offset, &frame, &instruction) &&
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
		if (!inference_attempt(inference, offset, frame_at_entry()))
			continue;
		if (has_left_foreign_frame(inference))
			inference_undo_to(inference, 0);
		else if (!(*marks & MARK_ENTRY))
			*marks |= MARK_GUESSED;
	}
}

/*
 * The guesses of infer.c rest on the ABI, and builtins keep little of it: they call with any
 * alignment, and move their return addresses. But each frame that they make has a frame pointer.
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
		const struct frame_shape *frame = inference_frame(&inference, offset);
		struct unwind_rule rule = { .kind = RULE_RUNTIME };
		struct instruction instruction;

		/* A builtin that calls without having made a frame is within another's. */
		if (frame && frame->height != FRAME_UNKNOWN && !frame_is_anchored(frame) &&
		    inference_decode(&inference, offset, NULL, &instruction) &&
		    instruction.flow != FLOW_CALL)
			rule = frame_rule(frame);
		table_builder_add(table, gap->range.offset + offset, &rule);
		if (frame)
			offset += inference.length_at[offset] - 1;
	}
	inference_add_extents(&inference, symbols);
}
