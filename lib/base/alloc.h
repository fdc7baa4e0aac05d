/*
 * Allocation that ends the program when memory runs out. Whoever reads untrusted input checks
 * sizes against a stated limit first, so that input alone never gets that far.
 */
#pragma once

#include "lib/base/base.h"

#define NEVER_NULL __attribute__((returns_nonnull))

/* Returns `pointer`; if it is NULL, ends the program with "out of memory". */
void *allocated(void *pointer) NEVER_NULL;

/* Zeroed memory for `count` items. */
void *xcalloc(size_t count, size_t size) NEVER_NULL;

/* Like reallocarray(). */
void *xreallocarray(void *items, size_t count, size_t size) NEVER_NULL;

/* Like strdup(). */
char *xstrdup(const char *text) NEVER_NULL;

/* A formatted string, to be freed. */
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Returns `items` with room for `needed` of them, growing *capacity geometrically. */
void *grow_array(void *items, size_t *capacity, size_t needed, size_t size) NEVER_NULL;

/* A growing array; all zero is an empty one. Free its `items`. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Appends a value, which may move the items. */
#define VECTOR_PUSH(vector, ...)                                                                   \
	do {                                                                                       \
		__typeof__(vector) vector_ = (vector);                                             \
		__typeof__(*vector_->items) item_ = (__VA_ARGS__);                                 \
		if (!vector_->items || vector_->count == vector_->capacity)                        \
			vector_->items = grow_array(vector_->items, &vector_->capacity,            \
						    vector_->count + 1, sizeof(item_));            \
		vector_->items[vector_->count++] = item_;                                          \
	} while (0)

/* qsort() of a vector, which may be empty. */
#define VECTOR_SORT(vector, compare)                                                               \
	do {                                                                                       \
		if ((vector)->count > 1)                                                           \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items),          \
			      compare);                                                            \
	} while (0)
