#include "daemon/runtimes/go/pclntab.h"

#include "daemon/elf/arch/arch.h"

/* Two zeros, the size of an instruction, and that of a pointer. */
#define SIZES (0x08000000 | ARCH_INSTRUCTION_ALIGNMENT << 16)

/* In a function's record, past its entry. */
#define FIELD_NAME 0
#define FIELD_FRAME_SIZES 12

static const struct pclntab_format formats[] = {
	{ .magic = 0xfffffffb, .entry_size = 8, .module_range = 10 },			/* 1.2 */
	{ .magic = 0xfffffffa, .entry_size = 8, .flag_field = 33, .module_range = 20 }, /* 1.16 */
	{ .magic = 0xfffffff0, .entry_size = 4, .flag_field = 33, .module_range = 20 }, /* 1.18 */
	{ .magic = 0xfffffff1, .entry_size = 4, .flag_field = 37, .module_range = 20 }, /* 1.20 */
};

static struct cursor from(const struct pclntab *table, u64 part, u64 offset)
{
	struct cursor in = table->all;

	cursor_slice(&in, part);
	cursor_slice(&in, offset);
	return in;
}

bool pclntab_open(struct pclntab *table, const u8 *bytes, size_t size)
{
	struct cursor in = cursor_on(bytes, size);

	*table = (struct pclntab){ .all = in };

	u32 magic = cursor_fixed(&in, 4), sizes = cursor_fixed(&in, 4);
	u64 count = cursor_fixed(&in, 8);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i].magic == magic)
			table->format = &formats[i];
	if (!table->format || sizes != SIZES)
		return false;
	table->index = in.at - bytes;
	/* The first format is all one part. */
	if (table->format != formats) {
		cursor_slice(&in, 8); /* the number of files */
		if (table->format->entry_size < sizeof(u64))
			table->text = cursor_fixed(&in, 8);
		table->names = cursor_fixed(&in, 8);
		cursor_slice(&in, 16); /* the compilation units and the files */
		table->steps = cursor_fixed(&in, 8);
		table->index = table->functions = cursor_fixed(&in, 8);
	}
	table->count = in.failed || count >= size / 8 ? 0 : count;
	return table->count;
}

/* The index has an entry and the place of a record for each function, and then the last's end. */
static u64 index_word(const struct pclntab *table, u64 number)
{
	struct cursor in = from(table, table->index, number * table->format->entry_size);

	return cursor_fixed(&in, table->format->entry_size);
}

u64 pclntab_entry(const struct pclntab *table, u64 number)
{
	return table->text + index_word(table, 2 * number);
}

static u64 field(const struct pclntab *table, u64 offset, size_t size)
{
	struct cursor in = from(table, table->functions, offset);

	return cursor_fixed(&in, size);
}

bool pclntab_function(const struct pclntab *table, u64 number, struct go_function *function)
{
	const struct pclntab_format *format = table->format;
	u64 record = index_word(table, 2 * number + 1), fields = record + format->entry_size;
	u64 frames = field(table, fields + FIELD_FRAME_SIZES, 4);
	struct cursor name = from(table, table->names, field(table, fields + FIELD_NAME, 4));

	*function = (struct go_function){
		.start = pclntab_entry(table, number),
		.end = pclntab_entry(table, number + 1),
		.name = (const char *)name.at,
		.flags = format->flag_field ? field(table, fields + format->flag_field, 1) : 0,
		.frames = frames ? from(table, table->steps, frames) : cursor_on(NULL, 0),
	};
	if (format->entry_size == sizeof(u64))
		function->flags |= GO_MAY_LACK_FLAGS;
	return record && cursor_left(&name) && function->start < function->end &&
	       table->text + field(table, record, format->entry_size) == function->start;
}

/* Pairs of a change in size, zigzag-encoded and counted from -1, and a length of code. */
bool go_next_frame_size(struct go_function *function, struct go_stretch *stretch)
{
	u32 change = cursor_varint(&function->frames), length = cursor_varint(&function->frames);

	if (stretch->end == function->start)
		stretch->frame_size = -1U;
	stretch->frame_size += change & 1 ? ~(change >> 1) : change >> 1;
	stretch->start = stretch->end;
	stretch->end += (u64)length * ARCH_INSTRUCTION_ALIGNMENT;
	return change && length && !function->frames.failed && stretch->start < stretch->end &&
	       stretch->end <= function->end;
}
