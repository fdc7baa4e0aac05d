#include "daemon/runtimes/hotspot/java_fields.h"

#include <string.h>

#include "lib/base/alloc.h"

#define ACCESS_STATIC 8
#define MAX_FIELDS 256

/* In a compressed field: each of these flags has one more number follow. */
#define OPTIONAL_NUMBERS (1 << 0 | 1 << 2 | 1 << 4)

#define THREAD "java/lang/Thread"
#define STRING "java/lang/String"
#define CHUNK "jdk/internal/vm/StackChunk"
#define OLD_BOTTOM "argsize"
#define MEMBER(name) offsetof(struct hotspot_layout, name)

static const struct wanted_field {
	const char *class, *name;
	size_t member;
} wanted[] = {
	{ THREAD, "name", MEMBER(java_name) },
	{ THREAD, "eetop", MEMBER(java_peer) },
	{ THREAD, "parkBlocker", MEMBER(java_blocker) },
	{ THREAD, "cont", MEMBER(java_continuation) },
	{ STRING, "value", MEMBER(string_value) },
	{ STRING, "coder", MEMBER(string_coder) },
	{ "jdk/internal/vm/Continuation", "tail", MEMBER(continuation_tail) },
	{ CHUNK, "parent", MEMBER(chunk_parent) },
	{ CHUNK, "size", MEMBER(chunk_size) },
	{ CHUNK, "sp", MEMBER(chunk_sp) },
	{ CHUNK, "bottom", MEMBER(chunk_bottom) },
	{ CHUNK, OLD_BOTTOM, MEMBER(chunk_bottom) },
};

struct field {
	u32 name, offset, access;
};

static bool is_text(const struct hotspot_text *text, const char *other)
{
	return text->size == strlen(other) && memcmp(text->bytes, other, text->size) == 0;
}

static struct field next_compressed_field(struct cursor *in, u32 traits)
{
	struct field field = { .name = cursor_unsigned5(in, traits) };

	cursor_unsigned5(in, traits); /* its type */
	field.offset = cursor_unsigned5(in, traits);
	field.access = cursor_unsigned5(in, traits);
	for (u32 flags = cursor_unsigned5(in, traits) & OPTIONAL_NUMBERS; flags; flags &= flags - 1)
		cursor_unsigned5(in, traits);
	return field;
}

static struct field next_plain_field(struct cursor *in)
{
	struct field field = { .access = cursor_fixed(in, 2) };

	field.name = cursor_fixed(in, 2);
	cursor_slice(in, 4);
	field.offset = cursor_fixed(in, 4) >> 2;
	return field;
}

static void take_field(struct hotspot_layout *layout, const char *class,
		       const struct hotspot_text *name, u16 offset)
{
	for (const struct wanted_field *row = wanted; row < wanted + ARRAY_SIZE(wanted); row++) {
		if (strcmp(row->class, class) != 0 || !is_text(name, row->name))
			continue;
		memcpy((u8 *)layout + row->member, &offset, sizeof(offset));
		if (is_text(name, OLD_BOTTOM))
			layout->traits |= HOTSPOT_CHUNK_ARGUMENTS;
	}
}

/* The last answer is about the class. */
static void read_fields(struct jvm_reader *reader, u32 place, const char *name,
			struct hotspot_layout *layout)
{
	AUTO_FREE struct hotspot_class *class =
		memcpy(xcalloc(1, sizeof(*class)), &reader->request->class, sizeof(*class));
	struct cursor in = cursor_on(class->fields, MIN(class->fields_size, sizeof(class->fields)));
	u32 count = class->field_count;

	if (!class->field_count) {
		count = cursor_unsigned5(&in, layout->traits);
		cursor_unsigned5(&in, layout->traits); /* how many more the VM has added */
	}
	if (strcmp(name, CHUNK) == 0)
		layout->chunk_stack = class->instance_size;
	for (u32 i = 0; i < MIN(count, MAX_FIELDS); i++) {
		struct field field = class->field_count
					     ? next_plain_field(&in)
					     : next_compressed_field(&in, layout->traits);

		if (!in.failed && !(field.access & ACCESS_STATIC) &&
		    jvm_ask(reader, HOTSPOT_ASK_SYMBOL, place, field.name) == 0)
			take_field(layout, name, &reader->request->class.name, field.offset);
	}
}

void find_java_fields(struct jvm_reader *reader, struct hotspot_layout *layout)
{
	u32 seen = 0;

	for (u32 place = 0; place < HOTSPOT_MAX_CLASSES; place++) {
		if (jvm_ask(reader, HOTSPOT_ASK_CLASS, place, 0) < 0)
			continue;

		u32 row = 0;

		while (row < ARRAY_SIZE(wanted) &&
		       !is_text(&reader->request->class.name, wanted[row].class))
			row++;
		if (row < ARRAY_SIZE(wanted) && !(seen >> row & 1))
			read_fields(reader, place, wanted[row].class, layout);
		seen |= 1U << row;
	}
}
