#include "lib/base/alloc.h"

#include <stdarg.h>
#include <string.h>

#include "lib/base/budget.h"
#include "lib/base/log.h"

void *allocated(void *pointer)
{
	if (!pointer) {
		log_info("out of memory");
		quick_exit(EXIT_FAILURE);
	}
	return pointer;
}

static void *charged(void *block)
{
	budget_add(allocated(block));
	return block;
}

void *xcalloc(size_t count, size_t size)
{
	return charged(calloc(MAX(count, 1), size));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
	budget_remove(items);
	return charged(reallocarray(items, MAX(count, 1), size));
}

char *xstrdup(const char *text)
{
	return charged(strdup(text));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return charged(text);
}

void *grow_array(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(MAX(needed, 16), *capacity + *capacity / 2);
	return xreallocarray(items, *capacity, size);
}
