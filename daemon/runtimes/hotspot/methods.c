#include "daemon/runtimes/hotspot/methods.h"

#include <string.h>

#define LAMBDA "$$Lambda"
#define HIDDEN_ADDRESS "+0x"
#define LONG_STEP 0xff

/*
 * A class that the VM has made has a number and an address in its name, which differ from run to
 * run: "App$$Lambda$14+0x800c01000", "LambdaForm$MH+0x800c02400".
 */
static void cut_generated_part(char *class)
{
	char *lambda = strstr(class, LAMBDA), *address = strstr(class, HIDDEN_ADDRESS);
	char *end = lambda ? lambda + strlen(LAMBDA) : NULL;

	if (address)
		*address = '\0';
	if (end && *end == '$' && !end[1 + strspn(end + 1, "0123456789/")])
		*end = '\0';
}

static char *copy_text(const struct hotspot_text *text)
{
	return allocated(strndup(text->bytes, MIN(text->size, sizeof(text->bytes))));
}

static const char *intern(struct string_pool *strings, const char *text)
{
	u32 id = string_pool_intern(strings, text, strlen(text));

	return strings->strings.items[id];
}

/* The sign is in the lowest bit. */
static u32 add_signed(u32 sum, u32 coded)
{
	return (u32)((s64)sum + (coded & 1 ? -(s64)(coded >> 1) - 1 : coded >> 1));
}

static int compare_lines(const void *a, const void *b)
{
	const struct java_line *left = a, *right = b;

	return COMPARE(left->start, right->start) ?: COMPARE(right->line, left->line);
}

/* Most steps fit in a byte: five bits for the bytecode, and three for the line. */
static void read_lines(struct java_method *method, struct cursor in, u32 traits)
{
	struct java_line at = {};

	for (u8 step; (step = cursor_byte(&in));) {
		if (step == LONG_STEP) {
			at.start = add_signed(at.start, cursor_unsigned5(&in, traits));
			at.line = add_signed(at.line, cursor_unsigned5(&in, traits));
		} else {
			at.start = add_signed(at.start, step >> 3 << 1);
			at.line = add_signed(at.line, (step & 7) << 1);
		}
		if (!in.failed)
			VECTOR_PUSH(&method->lines, at);
	}
	VECTOR_SORT(&method->lines, compare_lines);
	/* The table was cut, so the last line that it has need not hold to the end. */
	if (in.failed && method->lines.count)
		method->lines.items[method->lines.count - 1].line = 0;
}

struct java_method java_method_of(const struct jvm_reader *reader, struct string_pool *strings)
{
	const struct hotspot_method *answer = &reader->request->method;
	AUTO_FREE char *class = copy_text(&answer->class), *own = copy_text(&answer->name);
	AUTO_FREE char *file = copy_text(&answer->source);

	cut_generated_part(class);
	for (char *at = class; (at = strchr(at, '/'));)
		*at = '.';

	AUTO_FREE char *name = xasprintf("%s.%s", class, own);
	struct java_method method = { .name = intern(strings, name) };

	/* That of a method handle's class is its name again, in some versions with a number. */
	method.file = intern(strings, strchr(file, '.') ? file : "");
	if (answer->lines_size <= sizeof(answer->lines))
		read_lines(&method, cursor_on(answer->lines, answer->lines_size),
			   reader->request->traits);
	return method;
}

u32 java_method_line(const struct java_method *method, u32 index)
{
	size_t low = 0, high = method->lines.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (method->lines.items[middle].start <= index)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? method->lines.items[low - 1].line : 0;
}
