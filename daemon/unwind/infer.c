#include "daemon/unwind/infer.h"

#include "daemon/unwind/x86_64_frame.h"

#define PLT_ENTRY_SIZE 16

/* Failed attempts are undone and others made, so the work has a limit of its own. */
#define STEPS_PER_BYTE 4

enum mark {
	MARK_ENTRY = 1 << 0,   /* a function starts here */
	MARK_GUESSED = 1 << 1, /* as it seems */
	MARK_SWEPT = 1 << 2,   /* an instruction other than padding, to a linear sweep */
	MARK_COVERED = 1 << 3, /* within an instruction that has a frame */
	MARK_SWITCH = 1 << 4,  /* an indirect jump */
};

struct branch {
	u32 offset;
	struct frame_shape frame;
};

typedef VECTOR(struct branch) branches;

struct inference {
	const struct code_gap *gap;
	u32 size;
	u8 *marks;
	u32 *frame_at; /* for each instruction's first byte: its frame's id in `frames` + 1 */
	u8 *length_at;
	struct pool frames;
	u64 steps_left;
	VECTOR(u32) visited;  /* by the current attempt, in order */
	branches pending;     /* within the current stretch */
	branches resumptions; /* after calls */
	bool confirmed; /* it returns with an empty frame, or joins what an earlier attempt found */
};

static bool decode(const struct inference *inference, u32 offset, struct frame_shape *frame,
		   struct instruction *instruction)
{
	return frame_run_instruction(inference->gap->code + offset, inference->size - offset, frame,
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
	inference->confirmed |= frame->height == FRAME_EMPTY;
}

static void branch_to(struct inference *inference, s64 offset, const struct frame_shape *frame)
{
	if (offset < 0 || offset >= inference->size || inference->marks[offset] & MARK_ENTRY)
		note_departure(inference, frame);
	else
		VECTOR_PUSH(&inference->pending, (struct branch){ offset, *frame });
}

/* After a call that never returns comes another function, perhaps after some padding. */
static bool call_may_return(const struct inference *inference, u32 offset)
{
	struct instruction next;

	for (; offset < inference->size; offset += next.length) {
		if (inference->marks[offset] & MARK_ENTRY ||
		    !decode(inference, offset, NULL, &next))
			return false;
		if (!next.is_padding)
			return !next.starts_function;
	}
	return false;
}

/* Follows one run of instructions; false if it contradicts what is known. */
static bool follow(struct inference *inference, struct branch at)
{
	while (at.offset < inference->size) {
		const struct frame_shape *known = known_frame(inference, at.offset);
		struct frame_shape before = at.frame;
		struct instruction instruction;

		if (known) {
			inference->confirmed |= inference->marks[at.offset] & MARK_COVERED;
			return frames_agree(known, &at.frame);
		}
		if (!inference->steps_left ||
		    !decode(inference, at.offset, &at.frame, &instruction))
			return false;
		inference->steps_left--;
		inference->frame_at[at.offset] = pool_intern(&inference->frames, &before) + 1;
		inference->length_at[at.offset] = instruction.length;
		VECTOR_PUSH(&inference->visited, at.offset);

		if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
			branch_to(inference, at.offset + instruction.target, &at.frame);
		if (instruction.flow == FLOW_INDIRECT_JUMP)
			inference->marks[at.offset] |= MARK_SWITCH;
		if (instruction.flow == FLOW_RETURN) {
			note_departure(inference, &at.frame);
			return at.frame.height == FRAME_EMPTY || at.frame.height == FRAME_UNKNOWN;
		}
		at.offset += instruction.length;
		if (instruction.flow == FLOW_CALL && call_may_return(inference, at.offset))
			VECTOR_PUSH(&inference->resumptions, at);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			break;
		if (at.offset < inference->size && inference->marks[at.offset] & MARK_ENTRY)
			break;
	}
	return true;
}

/* Follows all that can be reached without returning from a call; undone on a contradiction. */
static bool follow_stretch(struct inference *inference, struct branch start)
{
	size_t visited_count = inference->visited.count;
	size_t resumption_count = inference->resumptions.count;
	bool confirmed = inference->confirmed;

	inference->pending.count = 0;
	VECTOR_PUSH(&inference->pending, start);
	while (inference->pending.count) {
		if (follow(inference, inference->pending.items[--inference->pending.count]))
			continue;
		undo_to(inference, visited_count);
		inference->resumptions.count = resumption_count;
		inference->confirmed = confirmed;
		return false;
	}
	return true;
}

/*
 * Follows the code from an offset. Where the frame there is `certain`, a contradiction after a call
 * only shows that the call does not return. A guess has to add up everywhere, and be confirmed.
 */
static bool attempt(struct inference *inference, u32 offset, struct frame_shape frame, bool certain)
{
	if (inference->frame_at[offset])
		return false;
	inference->visited.count = inference->resumptions.count = 0;
	inference->confirmed = false;

	bool holds = follow_stretch(inference, (struct branch){ offset, frame });

	for (size_t i = 0; holds && i < inference->resumptions.count; i++)
		holds = follow_stretch(inference, inference->resumptions.items[i]) || certain;
	if (!holds || !(certain || inference->confirmed)) {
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

	if (offset && inference->gap->code[offset - 1] == 0x90)
		offset--, size++;
	inference->frame_at[offset] = pool_intern(&inference->frames, &frame) + 1;
	for (u32 at = offset; at < offset + size; at++)
		inference->marks[at] |= MARK_COVERED;
	symbol_table_add(symbols, inference->gap->range.address + offset, size,
			 SIGNAL_TRAMPOLINE_NAME, SYMBOL_LABEL, false);
}

static void sweep(struct inference *inference, struct symbol_table *symbols)
{
	const struct code_gap *gap = inference->gap;
	struct instruction instruction;

	for (size_t i = 0; i < gap->entries.count; i++)
		inference->marks[gap->entries.items[i]] |= MARK_ENTRY;
	for (u32 offset = 0, next; offset < inference->size; offset = next) {
		size_t trampoline =
			signal_trampoline_size(gap->code + offset, inference->size - offset);

		next = offset + 1;
		if (trampoline) {
			add_signal_trampoline(inference, offset, trampoline, symbols);
			next = offset + trampoline;
			continue;
		}
		if (!decode(inference, offset, NULL, &instruction))
			continue;
		/* Data in the code may have led the sweep astray; a symbol sets it right. */
		while (next < offset + instruction.length && !(inference->marks[next] & MARK_ENTRY))
			next++;
		if (!instruction.is_padding)
			inference->marks[offset] |= MARK_SWEPT;

		u64 target = offset + instruction.target;

		if (instruction.flow == FLOW_CALL && instruction.has_target &&
		    target < inference->size && target != next)
			inference->marks[target] |= MARK_ENTRY;
	}
}

static void follow_plt(struct inference *inference)
{
	for (u32 offset = 0; offset < inference->size; offset += PLT_ENTRY_SIZE) {
		const u8 *code = inference->gap->code + offset;
		size_t resumption = lazy_stub_resumption(code, inference->size - offset);

		/* The first entry is the one that the others jump to, with a number pushed. */
		if (offset || resumption)
			attempt(inference, offset + resumption, frame_at_entry(), true);
	}
}

static void follow_entries(struct inference *inference)
{
	u64 program_entry = inference->gap->program_entry - inference->gap->range.address;

	/* A library's entry point may be any function. The true start of a program never returns.
	 */
	if (program_entry < inference->size) {
		inference->marks[program_entry] |= MARK_ENTRY;
		attempt(inference, program_entry, (struct frame_shape){ .kind = RULE_OUTERMOST },
			true);
	}
	for (u32 offset = 0; offset < inference->size; offset++)
		if ((inference->marks[offset] & (MARK_ENTRY | MARK_COVERED)) == MARK_ENTRY)
			attempt(inference, offset, frame_at_entry(), true);
	if (inference->gap->is_plt)
		follow_plt(inference);
}

/* What is left is a case of the switch before it, or a function that is called by pointer. */
static void guess_the_rest(struct inference *inference)
{
	struct frame_shape at_switch = {};

	for (u32 offset = 0; offset < inference->size; offset++) {
		if (inference->marks[offset] & MARK_ENTRY)
			at_switch.kind = RULE_NONE;
		if ((inference->marks[offset] & (MARK_SWEPT | MARK_COVERED)) == MARK_SWEPT &&
		    !(at_switch.kind && attempt(inference, offset, at_switch, false)) &&
		    attempt(inference, offset, frame_at_entry(), false)) {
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

static void add_rows(const struct inference *inference, struct table_builder *table)
{
	for (u32 offset = 0; offset < inference->size; offset++) {
		const struct frame_shape *frame = known_frame(inference, offset);
		struct unwind_rule rule = frame ? frame_rule(frame) : (struct unwind_rule){};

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

void infer_rules(const struct code_gap *gap, struct table_builder *table,
		 struct symbol_table *symbols)
{
	struct inference inference = {
		.gap = gap,
		.size = gap->range.size,
		.marks = xcalloc(gap->range.size, sizeof(u8)),
		.frame_at = xcalloc(gap->range.size, sizeof(u32)),
		.length_at = xcalloc(gap->range.size, sizeof(u8)),
		.frames = POOL_OF(struct frame_shape),
		.steps_left = gap->range.size * STEPS_PER_BYTE,
	};

	sweep(&inference, symbols);
	follow_entries(&inference);
	guess_the_rest(&inference);
	add_rows(&inference, table);
	add_extents(&inference, symbols);

	free(inference.marks);
	free(inference.frame_at);
	free(inference.length_at);
	pool_release(&inference.frames);
	free(inference.visited.items);
	free(inference.pending.items);
	free(inference.resumptions.items);
}
