#include "cli/sources/code/checksums.h"

#include <dwarf.h>

static void skip_value(struct cursor *in, u64 form, size_t offset_size)
{
	static const u8 sizes[] = {
		[DW_FORM_data1] = 1,	     [DW_FORM_data2] = 2, [DW_FORM_data4] = 4,
		[DW_FORM_data8] = 8,	     [DW_FORM_strx1] = 1, [DW_FORM_strx2] = 2,
		[DW_FORM_data16] = MD5_SIZE, [DW_FORM_strx3] = 3, [DW_FORM_strx4] = 4,
	};

	if (form < ARRAY_SIZE(sizes) && sizes[form])
		cursor_slice(in, sizes[form]);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp || form == DW_FORM_strp_sup)
		cursor_slice(in, offset_size);
	else if (form == DW_FORM_udata || form == DW_FORM_strx)
		cursor_varint(in);
	else if (form == DW_FORM_block)
		cursor_slice(in, cursor_varint(in));
	else if (form == DW_FORM_string)
		while (cursor_byte(in))
			;
	else
		cursor_fail(in);
}

/* Reads a list of folders or files up to the entry `wanted`. A list begins with its own layout. */
static const u8 *read_entries(struct cursor *in, size_t offset_size, u64 wanted)
{
	u8 field_count = cursor_byte(in);
	struct cursor layout = *in;

	for (int i = 0; i < 2 * field_count; i++)
		cursor_varint(in);

	u64 count = cursor_varint(in);

	for (u64 entry = 0; entry < count && field_count && !in->failed; entry++) {
		struct cursor fields = layout;

		for (int i = 0; i < field_count; i++) {
			u64 content = cursor_varint(&fields), form = cursor_varint(&fields);
			const u8 *value = in->at;

			skip_value(in, form, offset_size);
			if (entry == wanted && content == DW_LNCT_MD5 && form == DW_FORM_data16)
				return in->failed ? NULL : value;
		}
	}
	return NULL;
}

const u8 *line_table_md5(struct cursor table, u64 file_index)
{
	size_t offset_size = cursor_fixed(&table, 4) == UINT32_MAX ? 8 : 4;

	if (offset_size == 8)
		cursor_slice(&table, 8);
	if (cursor_fixed(&table, 2) != 5)
		return NULL;
	/* The sizes of an address and a segment, the header's length, and five bytes on opcodes. */
	cursor_slice(&table, 2 + offset_size + 5);
	/* The length of each standard opcode. */
	cursor_slice(&table, (u8)(cursor_byte(&table) - 1));
	read_entries(&table, offset_size, UINT64_MAX);
	return read_entries(&table, offset_size, file_index);
}
