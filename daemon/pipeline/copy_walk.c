#include "daemon/pipeline/copy_walk.h"

#include "daemon/runtimes/python/python.h"

#include <string.h>

#define UNWIND_FUNCTION static
#define UNWIND_REFUSES(id) false

struct unwinder {
	struct unwind_state state;
	struct stack_copy *copy;
	struct generated_step generated;
	struct runtime_file generator; /* with the process's addresses, once it has been found */
};

static const u8 *find_byte(const struct stack_copy *copy, u64 address)
{
	for (size_t i = 0; i < copy->pages.count; i++) {
		const struct copied_page *page = copy->pages.items[i];

		if (address - page->address < COPY_PAGE_SIZE)
			return page->bytes + (address - page->address);
	}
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

static struct mapping *find_mapping(const struct stack_copy *copy, u64 address)
{
	for (size_t i = 0; i < copy->mappings.count; i++)
		if (address >= copy->mappings.items[i].start &&
		    address < copy->mappings.items[i].end)
			return &copy->mappings.items[i];
	return NULL;
}

/* A copy has no code, so any address in an executable file will do. */
static bool unwind_may_follow_indirect_call(struct unwinder *unwinder, u64 address)
{
	const struct mapping *mapping = find_mapping(unwinder->copy, address);

	return mapping && !(mapping->first_frame & FRAME_ANONYMOUS);
}

#include "bpf/shared/generated_step.h"

void stack_copy_free(struct stack_copy *copy)
{
	if (!copy)
		return;
	free(copy->mappings.items);
	for (size_t i = 0; i < copy->pages.count; i++)
		free(copy->pages.items[i]);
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

u64 stack_copy_frame(const struct stack_copy *copy)
{
	u64 address = unwind_address(&copy->state);
	const struct mapping *mapping = find_mapping(copy, address);

	return mapping->first_frame + (address - mapping->start);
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
						 const struct raw_stack *stack,
						 const struct table_source *tables)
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
	const struct stored_table *table = caller && frame_file(caller->first_frame) == callee
						   ? tables->find(tables->context, caller)
						   : NULL;

	if (!table || !python_has_trampolines(&table->runtime))
		return NULL;
	return &rules[!unwind_load(unwinder, GPR_FP) && registers[GPR_FP] == registers[GPR_SP]];
}

static bool has_java_frames(const struct raw_stack *stack)
{
	return stack->runtime.walker == RUNTIME_HOTSPOT &&
	       WORD_KIND(stack->words[0]) != WORD_THREAD_NAME;
}

/* BPF has walked them, and has noted where native code called them. */
static enum walk_end cross_java(struct unwinder *unwinder, const struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->runtime.words; i++)
		if (WORD_KIND(stack->words[i]) == WORD_STACK_ANCHOR &&
		    WORD_VALUE(stack->words[i]) > unwinder->state.registers[GPR_SP])
			return unwind_to_caller_at(unwinder, WORD_VALUE(stack->words[i]));
	return stack->runtime.words + 3 > RUNTIME_MAX_WORDS ? WALK_TOO_DEEP : WALK_NO_RULE;
}

/* Looks for a runtime that unwinds its generated code; false if a file must be read first. */
static bool find_generator(struct unwinder *unwinder, const struct table_source *tables)
{
	for (size_t i = 0; !unwinder->generator.id && i < unwinder->copy->mappings.count; i++) {
		const struct mapping *mapping = &unwinder->copy->mappings.items[i];
		u64 offset = frame_offset(mapping->first_frame);

		if (!tables->may_hold_runtime(tables->context, mapping))
			continue;

		const struct stored_table *table = tables->find(tables->context, mapping);

		if (!table)
			return false;
		if (!IS_GENERATOR(table->runtime.id))
			continue;
		if (IS_MOVED_TEXT(offset))
			offset += table->table.text_offset - MOVED_TEXT;
		unwinder->generator = table->runtime;
		for (int at = 0; at < RUNTIME_ADDRESSES; at++)
			unwinder->generator.addresses[at] += mapping->start - offset;
	}
	return true;
}

/* Ties to the stack's last frame the word that BPF has found at its frame pointer, if any. */
static void confirm_anchor(struct raw_stack *stack, u64 frame_pointer, u64 address)
{
	for (size_t i = 1; i < stack->runtime.words; i++) {
		u64 difference = stack->words[i] ^ TENTATIVE_ANCHOR(frame_pointer, address);

		if (difference & ~TENTATIVE_ADDRESS)
			continue;
		stack->words[i] = WORD(WORD_ANCHOR, stack->count - 1);
		if (difference)
			stack->words[i - 1] |= WORD_NO_INSTRUCTION;
	}
}

/* Returns why the walk ends, or goes on, or WALK_NOT_ITS_CODE. */
static int step_by_runtime(struct unwinder *unwinder, struct raw_stack *stack,
			   const struct runtime_file *runtime, u64 frame)
{
	const u64 *registers = unwinder->state.registers;
	u64 sp = registers[GPR_SP];

	if (stack->count == WALK_MAX_FRAMES)
		return WALK_TOO_DEEP;

	int end = step_generated(unwinder, runtime, frame);
	u64 shown = unwinder->generated.shown;

	if (end == WALK_NOT_ITS_CODE)
		return end;
	stack->frames[stack->count++] = shown;
	settle_anchors(stack, sp, registers[GPR_SP]);
	/* The frame's record is just below its caller. */
	if (shown == FRAME_SCRIPT)
		confirm_anchor(stack, registers[GPR_SP] - 2 * sizeof(u64),
			       unwinder->generated.place.address);
	return end;
}

/* The same for a frame in generated code. */
static int step_in_generated_code(struct unwinder *unwinder, struct raw_stack *stack,
				  const struct table_source *tables, u64 frame)
{
	if (has_java_frames(stack))
		return cross_java(unwinder, stack);
	if (!find_generator(unwinder, tables))
		return WALK_NEEDS_TABLE;
	return step_by_runtime(unwinder, stack, &unwinder->generator, frame);
}

static enum walk_end walk_one_frame(struct unwinder *unwinder, struct raw_stack *stack,
				    const struct table_source *tables)
{
	u64 address = unwind_address(&unwinder->state);
	struct mapping *mapping = find_mapping(unwinder->copy, address);

	if (!mapping)
		return unwinder->state.chained ? WALK_NO_RULE : WALK_BAD_ADDRESS;

	const struct stored_table *table = tables->find(tables->context, mapping);
	u64 frame = mapping->first_frame + (address - mapping->start);

	if (!table)
		return WALK_NEEDS_TABLE;
	if (is_other_code(mapping, table)) {
		*mapping = (struct mapping){ .start = mapping->start,
					     .end = mapping->end,
					     .first_frame = FRAME_ANONYMOUS | mapping->start };
		return WALK_GOES_ON;
	}

	int end = frame & FRAME_ANONYMOUS ? step_in_generated_code(unwinder, stack, tables, frame)
					  : WALK_NOT_ITS_CODE;

	if (end != WALK_NOT_ITS_CODE)
		return end;

	const struct unwind_rule *rule = stored_table_rule(table, frame_offset(frame));

	if (rule && rule->kind == RULE_RUNTIME)
		end = step_by_runtime(unwinder, stack, &table->runtime, frame);
	if (end != WALK_NOT_ITS_CODE)
		return end;
	end = unwind_planted(&unwinder->state, rule);
	if (end)
		return end;
	if (stack->count == WALK_MAX_FRAMES)
		return WALK_TOO_DEEP;
	stack->frames[stack->count++] = frame;
	/* BPF did not know the file yet. */
	if (table->runtime.id == RUNTIME_HOTSPOT &&
	    !(stack->runtime.flags & RUNTIME_KEEPS_FRAME_POINTERS))
		stack->runtime.flags |= RUNTIME_SKIPS_FRAMES;

	u64 sp = unwinder->state.registers[GPR_SP];

	if (frame & FRAME_ANONYMOUS)
		rule = trampoline_rule(unwinder, stack, tables);
	end = unwind_step(unwinder, rule);
	settle_anchors(stack, sp, unwinder->state.registers[GPR_SP]);
	return end;
}

void copy_walk(struct stack_copy *copy, struct raw_stack *stack, const struct table_source *tables)
{
	struct unwinder unwinder = { .state = copy->state, .copy = copy };

	do
		stack->end = walk_one_frame(&unwinder, stack, tables);
	while (stack->end == WALK_GOES_ON);
	if (stack->end == WALK_NO_KNOWN_START)
		stack->end = unwind_judge_start(&unwinder.state);
	copy->state = unwinder.state;
}
