/* Walks a copy of a stack, by the same steps that BPF takes on live memory. */
#pragma once

#include "daemon/modules/arenas.h"
#include "daemon/base/raw_stack.h"

struct copied_page {
	u64 address;
	u8 bytes[COPY_PAGE_SIZE];
};

struct stack_copy {
	struct unwind_state state;
	VECTOR(struct mapping) mappings;
	VECTOR(struct copied_page *) pages;
};

/* Where a walk gets the tables of mappings from. */
struct table_source {
	/* An empty one if the mapping has none; NULL if it is not ready yet. */
	const struct stored_table *(*find)(void *context, const struct mapping *mapping);
	/* Whether the file holds a runtime or, if it has not been read, is likely to. */
	bool (*may_hold_runtime)(void *context, const struct mapping *mapping);
	void *context;
};

/* Frees a copy, or NULL. */
void stack_copy_free(struct stack_copy *copy);

/* About how much memory a copy takes. */
size_t stack_copy_bytes(const struct stack_copy *copy);

/*
 * Adds frames to a stack with room for WALK_MAX_FRAMES, and sets its end. After WALK_NEEDS_TABLE
 * it can be called again to go on.
 */
void copy_walk(struct stack_copy *copy, struct raw_stack *stack, const struct table_source *tables);

/* The frame at which a walk has ended with WALK_NEEDS_TABLE. */
u64 stack_copy_frame(const struct stack_copy *copy);

/* The rule that BPF would find for a file offset, or NULL. */
const struct unwind_rule *stored_table_rule(const struct stored_table *stored, u64 offset);
