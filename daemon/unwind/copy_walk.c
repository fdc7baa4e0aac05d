#include "daemon/unwind/copy_walk.h"

#include <string.h>

#define UNWIND_FUNCTION static

struct unwinder {
	struct unwind_state state;
	const struct stack_copy *copy;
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

static const struct mapping *find_mapping(const struct stack_copy *copy, u64 address)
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

static enum walk_end walk_one_frame(struct unwinder *unwinder, struct raw_stack *stack,
				    table_finder *find, void *context)
{
	u64 address = unwind_address(&unwinder->state);
	const struct mapping *mapping = find_mapping(unwinder->copy, address);

	if (!mapping)
		return unwinder->state.chained ? WALK_NO_RULE : WALK_BAD_ADDRESS;

	const struct stored_table *table = find(context, mapping);
	u64 frame = mapping->first_frame + (address - mapping->start);

	if (!table)
		return WALK_NEEDS_TABLE;
	if (stack->count == WALK_MAX_FRAMES)
		return WALK_TOO_DEEP;
	stack->frames[stack->count++] = frame;

	u64 sp = unwinder->state.registers[GPR_SP];
	enum walk_end end = unwind_step(unwinder, stored_table_rule(table, frame_offset(frame)));

	settle_anchors(stack, sp, unwinder->state.registers[GPR_SP]);
	return end;
}

void copy_walk(struct stack_copy *copy, struct raw_stack *stack, table_finder *find, void *context)
{
	struct unwinder unwinder = { copy->state, copy };

	do
		stack->end = walk_one_frame(&unwinder, stack, find, context);
	while (stack->end == WALK_GOES_ON);
	copy->state = unwinder.state;
}
