#include "daemon/elf/unwind/eh_frame.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/elf/debug_section.h"
#include "lib/elf/loaded.h"
#include "lib/base/budget.h"
#include "lib/base/sort.h"

#define MAX_FUNCTIONS (4 * 1000 * 1000)
#define MAX_AUGMENTATION 16
#define IS_COMMON UINT64_MAX

/* Each function runs them anew. Compilers write a handful of bytes. */
#define MAX_COMMON_INSTRUCTIONS 512

u64 eh_frame_pointer(const struct eh_frame *frames, struct cursor *in, u8 encoding)
{
	u64 base = 0;

	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		base = frames->address + (in->at - frames->bytes.data);
	else if (encoding & 0x70)
		cursor_fail(in);

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return base + cursor_fixed(in, frames->address_size);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return base + cursor_leb128(in, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2:
		return base + cursor_fixed(in, 2);
	case DW_EH_PE_sdata2:
		return base + (s16)cursor_fixed(in, 2);
	case DW_EH_PE_udata4:
		return base + cursor_fixed(in, 4);
	case DW_EH_PE_sdata4:
		return base + (s32)cursor_fixed(in, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_fixed(in, 8);
	default:
		cursor_fail(in);
		return 0;
	}
}

/* The entry at an offset, after its length. */
static struct cursor entry_at(const struct eh_frame *frames, u64 offset)
{
	struct cursor in = cursor_on(frames->bytes.data, frames->bytes.size);

	cursor_slice(&in, offset);

	u64 length = cursor_fixed(&in, 4);

	return cursor_slice(&in, length == UINT32_MAX ? cursor_fixed(&in, 8) : length);
}

/* Reads an entry's id: the offset of its common entry, or IS_COMMON if it is one. */
static u64 read_id(const struct eh_frame *frames, u64 entry, struct cursor *in)
{
	u64 here = in->at - frames->bytes.data;
	bool is_wide = frames->is_debug_frame && here - entry > sizeof(u32);
	u64 id = cursor_fixed(in, is_wide ? 8 : 4);

	if (frames->is_debug_frame)
		return id == UINT32_MAX ? IS_COMMON : id;
	return !id || id > here ? IS_COMMON : here - id;
}

static bool read_augmentation(const struct eh_frame *frames, struct eh_common *common,
			      const char *letters, struct cursor data)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			common->address_encoding = cursor_byte(&data);
		else if (*letters == 'S')
			common->is_signal_frame = true;
		else if (*letters == 'L')
			cursor_byte(&data);
		else if (*letters == 'P')
			eh_frame_pointer(frames, &data, cursor_byte(&data) & 0x0f);
		else if (*letters != 'B' && *letters != 'G')
			return false;
	}
	return !data.failed;
}

static bool read_common(const struct eh_frame *frames, struct eh_common *common)
{
	struct cursor in = entry_at(frames, common->offset);
	char letters[MAX_AUGMENTATION + 1] = "";

	if (in.failed || read_id(frames, common->offset, &in) != IS_COMMON)
		return false;

	u8 version = cursor_byte(&in);

	for (size_t i = 0; (letters[i] = (char)cursor_byte(&in)); i++)
		if (i == MAX_AUGMENTATION - 1)
			return false;
	/* The sizes of an address and of a segment selector. */
	if (version == 4 && cursor_fixed(&in, 2) != frames->address_size)
		return false;
	common->code_factor = cursor_varint(&in);
	common->data_factor = cursor_leb128(&in, true);
	common->return_column = version == 1 ? cursor_byte(&in) : cursor_varint(&in);
	common->has_augmentation = letters[0] == 'z';
	if (letters[0] &&
	    !(common->has_augmentation && read_augmentation(frames, common, letters + 1,
							    cursor_slice(&in, cursor_varint(&in)))))
		return false;
	common->instructions = in;
	return (version == 1 || version == 3 || version == 4) && !in.failed &&
	       cursor_left(&in) <= MAX_COMMON_INSTRUCTIONS;
}

/* Reads a function's entry up to its instructions; NULL for a common entry or a bad one. */
static const struct eh_common *read_function(struct eh_frame *frames, struct cursor *in,
					     struct eh_function *function)
{
	u64 offset = read_id(frames, function->offset, in);

	if (offset == IS_COMMON || frames->commons.count >= MAX_FUNCTIONS)
		return NULL;

	u32 known = frames->commons.count;
	struct eh_common *common = pool_get(&frames->commons, &offset);

	if (frames->commons.count > known)
		common->valid = read_common(frames, common);
	if (!common->valid)
		return NULL;
	function->address = eh_frame_pointer(frames, in, common->address_encoding);

	u64 size = eh_frame_pointer(frames, in, common->address_encoding & 0x0f);

	function->size = size;
	if (common->has_augmentation)
		cursor_slice(in, cursor_varint(in));
	return in->failed || !size || size > UINT32_MAX ? NULL : common;
}

const struct eh_common *eh_frame_open(struct eh_frame *frames, const struct eh_function *function,
				      struct cursor *instructions)
{
	struct eh_function again = *function;

	*instructions = entry_at(frames, function->offset);
	return read_function(frames, instructions, &again);
}

/* Without section headers, the way is through .eh_frame_hdr, and the end is a zero length. */
static bool read_by_segments(struct eh_frame *frames, const struct elf_file *file)
{
	const GElf_Phdr *header = loaded_segment(file, PT_GNU_EH_FRAME);

	if (!header ||
	    !elf_file_read(file, header->p_offset, MIN(header->p_filesz, 16), &frames->bytes))
		return false;

	struct cursor in = cursor_on(frames->bytes.data, frames->bytes.size);
	u8 version = cursor_byte(&in), encoding = cursor_byte(&in);

	cursor_slice(&in, 2);
	frames->address = header->p_vaddr;
	frames->address = eh_frame_pointer(frames, &in, encoding);

	struct elf_range range = loaded_range(file, frames->address);

	return !in.failed && version == 1 &&
	       elf_file_read(file, range.offset, MIN(range.size, ELF_MAX_READ), &frames->bytes);
}

static bool list_functions(struct eh_frame *frames, bool has_known_size)
{
	for (u64 offset = 0; offset < frames->bytes.size;) {
		struct cursor in = entry_at(frames, offset);
		struct eh_function function = { .offset = offset };

		/* Some linkers leave an end mark of an input file in the middle of the section. */
		if (in.failed || (!cursor_left(&in) && !has_known_size) ||
		    frames->functions.count == MAX_FUNCTIONS)
			break;
		offset = in.end - frames->bytes.data;
		if (read_function(frames, &in, &function) &&
		    budget_allows(frames->functions.count * sizeof(function))) /* to sort them */
			VECTOR_PUSH(&frames->functions, function);
	}
	sort_by_number(frames->functions.items, frames->functions.count, sizeof(struct eh_function),
		       sizeof(u64));
	return frames->functions.count;
}

bool eh_frame_read(struct eh_frame *frames, const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");

	*frames = (struct eh_frame){
		.address_size = elf_file_address_size(file),
		.commons = POOL_KEYED(struct eh_common, valid),
	};
	if (elf_file_read_section(file, section, &frames->bytes))
		frames->address = section->header.sh_addr;
	else if (section || !read_by_segments(frames, file))
		return false;
	return list_functions(frames, section);
}

bool debug_frame_read(struct eh_frame *frames, const struct elf_file *file)
{
	*frames = (struct eh_frame){
		.address_size = file ? elf_file_address_size(file) : 0,
		.is_debug_frame = true,
		.commons = POOL_KEYED(struct eh_common, valid),
	};
	return file && debug_section_read(file, DEBUG_FRAME, &frames->bytes) &&
	       list_functions(frames, true);
}

void eh_frame_release(struct eh_frame *frames)
{
	buffer_release(&frames->bytes);
	pool_release(&frames->commons);
	free(TAKE_PTR(frames->functions.items));
}
