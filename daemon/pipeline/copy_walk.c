#include "daemon/pipeline/copy_walk.h"

#include "bpf/shared/python.h"

#include <string.h>

#define UNWIND_FUNCTION static
#define MAX_SCANNED_FRAME (16 * KIB)
#define SMALLEST_CALLING_FRAME 72 /* of a JVM's interpreter or entry, below the record */

struct unwinder {
	struct unwind_state state;
	struct stack_copy *copy;
};

static const u8 *find_byte(const struct stack_copy *copy, u64 address)
{
	for (size_t i = 0; i < copy->pages.count; i++)
		if (address - copy->pages.items[i].address < COPY_PAGE_SIZE)
			return copy->pages.items[i].bytes +
			       (address - copy->pages.items[i].address);
	return NULL;
}

static bool unwind_read(struct unwinder *unwinder, u64 address, u64 *word)
{
	size_t in_page = MIN(sizeof(*word), COPY_PAGE_SIZE - address % COPY_PAGE_SIZE);
	const u8 *start = find_byte(unwinder->copy, address);
	const u8 *rest =
		in_page < sizeof(*word) ? find_byte(unwinder->copy, address + in_page) : start;

	if (!start || !rest)
		return false;
	memcpy(mempcpy(word, start, in_page), rest, sizeof(*word) - in_page);
	return true;
}

static const union unwind_cell *unwind_cell(const void *arena, u32 number)
{
	return (const union unwind_cell *)arena + number;
}

#include "bpf/shared/unwind_step.h"

void stack_copy_free(struct stack_copy *copy)
{
	if (!copy)
		return;
	free(copy->mappings.items);
	free(copy->pages.items);
	free(copy);
}

size_t stack_copy_bytes(const struct stack_copy *copy)
{
	return sizeof(*copy) + copy->mappings.count * sizeof(struct mapping) +
	       copy->pages.count * sizeof(struct copied_page);
}

const struct unwind_rule *stored_table_rule(const struct stored_table *stored, u64 offset)
{
	return unwind_find_rule(stored->arena, &stored->table, offset);
}

/* Whether a mapping that lies where a file's text did has something else. */
static bool is_other_code(const struct mapping *mapping, const struct stored_table *stored)
{
	if (!mapping->checksum || mapping->spot >= stored->table.spots)
		return false;

	u32 checksum = stored->arena[spot_cell(&stored->table, mapping->spot)]
			       .words[mapping->spot % CELL_WORDS];

	return checksum && checksum != mapping->checksum;
}

static struct mapping *find_mapping(const struct stack_copy *copy, u64 address)
{
	for (size_t i = 0; i < copy->mappings.count; i++)
		if (address >= copy->mappings.items[i].start &&
		    address < copy->mappings.items[i].end)
			return &copy->mappings.items[i];
	return NULL;
}

/* Ties to the stack's last frame the anchors that lie in it. */
static void settle_anchors(struct raw_stack *stack, u64 start, u64 end)
{
	for (size_t i = 0; i < stack->runtime.words; i++) {
		u64 *word = &stack->words[i];

		if (WORD_KIND(*word) == WORD_STACK_ANCHOR && WORD_VALUE(*word) >= start &&
		    WORD_VALUE(*word) < end)
			*word = WORD(WORD_ANCHOR, stack->count - 1);
	}
}

/*
 * A copy has no code to know CPython's trampoline by. But one lies between two frames of the
 * interpreter, and has a single word of the stack. On arm64 its frame pointer serves.
 */
static const struct unwind_rule *trampoline_rule(struct unwinder *unwinder,
						 const struct raw_stack *stack, table_finder *find,
						 void *context)
{
	static const struct unwind_rule rules[] = { PYTHON_TRAMPOLINE_RULE(16, PLACE_SAME),
						    PYTHON_TRAMPOLINE_RULE(16, PLACE_AT_CFA) };
	const u64 *registers = unwinder->state.registers;
	u32 callee = stack->count > 1 ? frame_file(stack->frames[stack->count - 2]) : 0;
	u64 return_address;

	if (!ARCH_RECORD_ENDS_FRAME || !callee ||
	    !unwind_read(unwinder, registers[GPR_SP] + sizeof(u64), &return_address))
		return NULL;

	const struct mapping *caller = find_mapping(unwinder->copy, return_address);
	const struct stored_table *table =
		caller && frame_file(caller->first_frame) == callee ? find(context, caller) : NULL;

	if (!table || table->runtime.id != RUNTIME_PYTHON ||
	    table->runtime.version < PYTHON_TRAMPOLINE_MINOR)
		return NULL;
	return &rules[!unwind_load(unwinder, GPR_FP) && registers[GPR_FP] == registers[GPR_SP]];
}

/*
 * Whether the frame pointer is that of a frame which sets it under any flags and calls Java: an
 * interpreted one, with its caller's stack pointer under the record, or the entry from native code.
 */
static bool points_to_interpreter_or_entry(struct unwinder *unwinder)
{
	u64 record = unwinder->state.registers[GPR_FP], word;

	if (unwind_read(unwinder, record - sizeof(word), &word) &&
	    word - (record + 2 * sizeof(word)) < MAX_SCANNED_FRAME)
		return true;
	if (!unwind_read(unwinder, record + sizeof(word), &word))
		return false;

	const struct mapping *caller =
		find_mapping(unwinder->copy, unwind_strip(&unwinder->state, word));

	return caller && !(caller->first_frame & FRAME_ANONYMOUS);
}

/*
 * Whether the frame pointer is saved with a return address below where it points, as by a Java
 * method that leaves it alone. That may be stale, so it counts only until the JVM's flags are
 * known.
 */
static bool has_record_below_frame_pointer(struct unwinder *unwinder)
{
	const u64 *registers = unwinder->state.registers;
	u64 word;

	if (unwind_load(unwinder, GPR_FP) || !points_to_interpreter_or_entry(unwinder))
		return false;
	for (u64 at = registers[GPR_SP]; at < MIN(registers[GPR_FP] - SMALLEST_CALLING_FRAME,
						  registers[GPR_SP] + MAX_SCANNED_FRAME) &&
					 unwind_read(unwinder, at, &word);
	     at += sizeof(word)) {
		if (word != registers[GPR_FP] || !unwind_read(unwinder, at + sizeof(word), &word))
			continue;

		const struct mapping *caller =
			find_mapping(unwinder->copy, unwind_strip(&unwinder->state, word));

		if (caller && caller->first_frame & FRAME_ANONYMOUS)
			return true;
	}
	return false;
}

static void judge_generated_code(struct unwinder *unwinder, struct raw_stack *stack, u64 frame,
				 const struct stored_table *table)
{
	struct stack_copy *copy = unwinder->copy;

	if (stack->runtime.flags & (RUNTIME_KEEPS_FRAME_POINTERS | RUNTIME_SKIPS_FRAMES))
		return;
	if (frame & FRAME_ANONYMOUS && !copy->passed_over_frame)
		copy->passed_over_frame = has_record_below_frame_pointer(unwinder);
	if (table->runtime.id == RUNTIME_HOTSPOT && copy->passed_over_frame)
		stack->runtime.flags |= RUNTIME_SKIPS_FRAMES;
}

static enum walk_end walk_one_frame(struct unwinder *unwinder, struct raw_stack *stack,
				    table_finder *find, void *context)
{
	u64 address = unwind_address(&unwinder->state);
	struct mapping *mapping = find_mapping(unwinder->copy, address);

	if (!mapping)
		return unwinder->state.chained ? WALK_NO_RULE : WALK_BAD_ADDRESS;

	const struct stored_table *table = find(context, mapping);
	u64 frame = mapping->first_frame + (address - mapping->start);

	if (!table)
		return WALK_NEEDS_TABLE;
	if (is_other_code(mapping, table)) {
		*mapping = (struct mapping){ .start = mapping->start,
					     .end = mapping->end,
					     .first_frame = FRAME_ANONYMOUS | mapping->start };
		return WALK_GOES_ON;
	}

	const struct unwind_rule *rule = stored_table_rule(table, frame_offset(frame));
	enum walk_end end = unwind_planted(&unwinder->state, rule);

	if (end)
		return end;
	if (stack->count == WALK_MAX_FRAMES)
		return WALK_TOO_DEEP;
	stack->frames[stack->count++] = frame;
	judge_generated_code(unwinder, stack, frame, table);

	u64 sp = unwinder->state.registers[GPR_SP];

	if (frame & FRAME_ANONYMOUS)
		rule = trampoline_rule(unwinder, stack, find, context);
	end = unwind_step(unwinder, rule);
	settle_anchors(stack, sp, unwinder->state.registers[GPR_SP]);
	return end;
}

void copy_walk(struct stack_copy *copy, struct raw_stack *stack, table_finder *find, void *context)
{
	struct unwinder unwinder = { copy->state, copy };

	do
		stack->end = walk_one_frame(&unwinder, stack, find, context);
	while (stack->end == WALK_GOES_ON);
	if (stack->end == WALK_NO_KNOWN_START)
		stack->end = unwind_judge_start(&unwinder.state);
	copy->state = unwinder.state;
}
