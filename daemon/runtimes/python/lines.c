/* The table of lines, in the forms of 3.9, of 3.10 and of the later versions. */
#include "daemon/runtimes/python/python.h"

#define NO_LINE_3_10 (-128)

enum location_form {
	FORM_ONE_LINE = 10, /* and the next two: the line moves by the distance from this */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NONE,
};

/* Pairs of bytes: how far on in the bytecode a line begins, and by how much it differs. */
static u32 line_by_starts(struct cursor in, u32 line, u64 offset)
{
	bool is_cut = cursor_left(&in) == BLOB_MAX_SIZE;

	for (u64 start = 0; cursor_left(&in) >= 2;) {
		start += cursor_byte(&in);
		if (offset < start)
			return line;
		line += (int)(cursor_byte(&in) ^ 0x80) - 0x80;
	}
	return is_cut || in.failed ? 0 : line;
}

/* Pairs of bytes: a length of bytecode, and by how much its line differs from the last. */
static u32 line_by_pairs(struct cursor in, u32 line, u64 offset)
{
	for (u64 end = 0; cursor_left(&in) >= 2;) {
		end += cursor_byte(&in);

		int step = (int)(cursor_byte(&in) ^ 0x80) - 0x80;

		if (step != NO_LINE_3_10)
			line += step;
		if (offset < end)
			return step == NO_LINE_3_10 ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, the lowest first; the lowest of all is the sign. */
static u32 signed_number(struct cursor *in)
{
	u32 value = 0;

	for (int shift = 0; shift < 32; shift += 6) {
		u32 byte = cursor_byte(in);

		value |= (byte & 0x3f) << shift;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It holds the form and the length. */
static u32 line_by_locations(struct cursor in, u32 line, u32 instruction)
{
	for (u32 end = 0; cursor_left(&in);) {
		u32 head = cursor_byte(&in), form = head >> 3 & 0xf;

		if (!(head & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_number(&in);
		else if (form >= FORM_ONE_LINE && form != FORM_NONE)
			line += form - FORM_ONE_LINE;
		end += (head & 7) + 1;
		if (instruction < end)
			return form == FORM_NONE || in.failed ? 0 : line;
	}
	return 0;
}

u32 python_line(const struct python_code *code, struct cursor table, u32 instruction)
{
	if (instruction == WORD_NO_INSTRUCTION)
		return 0;
	if (code->minor == 9) /* it counts bytes, not instructions */
		return line_by_starts(table, code->first_line, instruction);
	return code->minor == 10 ? line_by_pairs(table, code->first_line, 2ULL * instruction)
				 : line_by_locations(table, code->first_line, instruction);
}
