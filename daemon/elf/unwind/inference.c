#include "daemon/elf/unwind/inference.h"

#include "lib/base/budget.h"

/* Failed attempts are undone and others made, so the work has a limit of its own. */
#define STEPS_PER_BYTE 6

/* V8 begins each builtin at a multiple of this, after one or more of these bytes. */
#define BUILTIN_ALIGNMENT 32
#define BUILTIN_FILLER 0xcc

bool inference_decode(const struct inference *inference, u32 offset, struct frame_shape *frame,
		      struct instruction *instruction)
{
	return arch_run_instruction(inference->gap->code + offset, inference->size - offset, frame,
				    instruction);
}

const struct frame_shape *inference_frame(const struct inference *inference, u32 offset)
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

void inference_undo_to(struct inference *inference, size_t visited_count)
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

bool looks_like_builtin(const struct inference *inference, u32 offset)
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
		    !inference_decode(inference, offset, NULL, &next))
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
		const struct frame_shape *known = inference_frame(inference, at.offset);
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
		    !inference_decode(inference, at.offset, &at.frame, &instruction))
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

bool inference_follow_stretch(struct inference *inference, struct branch start)
{
	size_t visited_count = inference->visited.count;
	size_t resumption_count = inference->resumptions.count;
	struct evidence evidence = inference->evidence;

	inference->pending.count = 0;
	VECTOR_PUSH(&inference->pending, start);
	while (inference->pending.count) {
		if (follow(inference, inference->pending.items[--inference->pending.count]))
			continue;
		inference_undo_to(inference, visited_count);
		inference->resumptions.count = resumption_count;
		inference->evidence = evidence;
		return false;
	}
	return true;
}

bool evidence_is_convincing(const struct evidence *evidence, const struct frame_shape *first)
{
	return evidence->adds_up || (evidence->calls && first->height == FRAME_EMPTY);
}

bool inference_attempt(struct inference *inference, u32 offset, struct frame_shape frame)
{
	if (inference->frame_at[offset])
		return false;
	inference->visited.count = inference->resumptions.count = 0;
	inference->evidence = (struct evidence){};
	if (!inference_follow_stretch(inference, (struct branch){ offset, frame }))
		return false;
	for (size_t i = 0; i < inference->resumptions.count; i++)
		inference_follow_stretch(inference, inference->resumptions.items[i]);
	if (inference->guessing && !evidence_is_convincing(&inference->evidence, &frame)) {
		inference_undo_to(inference, 0);
		return false;
	}
	for (size_t i = 0; i < inference->visited.count; i++) {
		u32 start = inference->visited.items[i];

		for (u32 at = start; at < start + inference->length_at[start]; at++)
			inference->marks[at] |= MARK_COVERED;
	}
	return true;
}

void inference_add_extents(const struct inference *inference, struct symbol_table *symbols)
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

struct inference inference_for(const struct code_gap *gap)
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

void inference_release(struct inference *inference)
{
	free(inference->marks);
	free(inference->frame_at);
	free(inference->length_at);
	pool_release(&inference->frames);
	free(inference->visited.items);
	free(inference->pending.items);
	free(inference->resumptions.items);
}
