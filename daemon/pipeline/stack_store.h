/* The daemon's half of the stack map: the frames that belong to the keys there. */
#pragma once

#include "daemon/modules/modules.h"
#include "daemon/base/raw_stack.h"

struct stack_store;

/* An empty store beside BPF's `stack_map`. */
struct stack_store *stack_store_new(u64 *stack_map);

/* Frees a store, or NULL. */
void stack_store_free(struct stack_store *store);

/* Takes in an event of `size` bytes. */
void stack_store_add(struct stack_store *store, const struct stack_event *event, size_t size);

/* The stack with a key, borrowed and marked as seen; or NULL, and BPF will send it again. */
struct raw_stack *stack_store_find(struct stack_store *store, u64 key, u64 time_ns);

/* Drops stacks that have fallen out of use, and marks the modules of the others; false if empty. */
bool stack_store_sweep(struct stack_store *store, const struct modules *modules, u64 now);
