#include "daemon/runtimes/go/pclntab.h"

#include "daemon/arch/arch.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define SIZES                                                                                      \
	(0x08000000 | ARCH_INSTRUCTION_ALIGNMENT << 16) /* two zeros, an instruction, a pointer */

/* In a function's record. 1.20 put the first line before the flags. */
#define FIELD_NAME 4
#define FIELD_FRAME_SIZES 16
#define FIELD_FLAG_1_18 37
#define FIELD_FLAG_1_20 41

static struct cursor from(const struct pclntab *table, u64 part, u64 offset)
{
	struct cursor in = table->all;

	cursor_slice(&in, part);
	cursor_slice(&in, offset);
	return in;
}

bool pclntab_open(struct pclntab *table, const u8 *bytes, size_t size, u64 text)
{
	struct cursor in = table->all = cursor_on(bytes, size);
	u32 magic = cursor_fixed(&in, 4), sizes = cursor_fixed(&in, 4);

	table->flag_offset = magic == MAGIC_1_18 ? FIELD_FLAG_1_18 : FIELD_FLAG_1_20;
	table->count = cursor_fixed(&in, 8);
	cursor_slice(&in, 8); /* the number of files */
	table->text = cursor_fixed(&in, 8) ?: text;
	table->names = cursor_fixed(&in, 8);
	cursor_slice(&in, 16); /* the compilation units and the files */
	table->steps = cursor_fixed(&in, 8);
	table->functions = cursor_fixed(&in, 8);
	return !in.failed && (magic == MAGIC_1_18 || magic == MAGIC_1_20) && sizes == SIZES &&
	       table->text && table->count < size / 8;
}

static u64 field(const struct pclntab *table, u64 offset, size_t size)
{
	struct cursor in = from(table, table->functions, offset);

	return cursor_fixed(&in, size);
}

bool pclntab_function(const struct pclntab *table, u64 number, struct go_function *function)
{
	u64 record = field(table, number * 8 + 4, 4);
	u64 frames = field(table, record + FIELD_FRAME_SIZES, 4);
	struct cursor name = from(table, table->names, field(table, record + FIELD_NAME, 4));

	*function = (struct go_function){
		.start = table->text + field(table, number * 8, 4),
		.end = table->text + field(table, number * 8 + 8, 4),
		.name = (const char *)name.at,
		.flags = field(table, record + table->flag_offset, 1),
		.frames = frames ? from(table, table->steps, frames) : cursor_on(NULL, 0),
	};
	return record && cursor_left(&name) && function->start < function->end &&
	       table->text + field(table, record, 4) == function->start;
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
