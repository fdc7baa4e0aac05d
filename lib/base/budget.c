#include "lib/base/budget.h"

#include <malloc.h>

#define EXTENSION_STEP (256 * KIB)

static _Thread_local struct budget *current;

void budget_set(struct budget *budget)
{
	current = budget;
}

bool budget_allows(size_t size)
{
	struct budget *budget = current;

	if (!budget || budget->refused)
		return !budget;

	size_t total = budget->used + MIN(size, SIZE_MAX / 4);

	if (total <= budget->granted)
		return true;

	size_t more = roundup(total - budget->granted, EXTENSION_STEP);

	if (budget->extend && budget->extend(budget, more))
		budget->granted += more;
	else
		budget->refused = total;
	return !budget->refused;
}

void budget_add(void *block)
{
	if (!current)
		return;
	current->used += malloc_usable_size(block);
	budget_allows(0);
}

/* A library may have made the block, without a charge. */
void budget_remove(void *block)
{
	if (current)
		current->used -= MIN(current->used, malloc_usable_size(block));
}

/* The linker's --wrap=free leads the project's own calls of free() here, by these names. */
void real_free(void *block) __asm__("__real_free");
void counted_free(void *block) __asm__("__wrap_free");

__attribute__((used)) void counted_free(void *block)
{
	budget_remove(block);
	real_free(block);
}
