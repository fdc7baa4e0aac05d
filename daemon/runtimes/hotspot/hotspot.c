#include "daemon/runtimes/hotspot/hotspot.h"

#include <string.h>

#include "daemon/elf/loaded.h"

#define ENTRY_POINT "JNI_CreateJavaVM"
#define MAX_SEGMENTS 16
#define MAX_CANDIDATES 4

static bool is_variable(const struct elf_file *file, u64 address)
{
	for (size_t i = 0; i < file->segments.count; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
			return segment->p_flags & PF_W;
	}
	return false;
}

/* In the table of flags, a variable's address is before its name since JDK 16, and was after it. */
static u64 flag_named_at(const struct elf_file *file, u64 name)
{
	AUTO_BUFFER struct buffer bytes = {};
	u64 at = 0, words[3];

	for (int i = 0; i < MAX_CANDIDATES; i++) {
		at = loaded_find_pointer(file, name, at);
		if (!at || !loaded_read(file, at - sizeof(u64), sizeof(words), &bytes))
			return 0;
		memcpy(words, bytes.data, sizeof(words));
		if (is_variable(file, words[0]) != is_variable(file, words[2]))
			return is_variable(file, words[0]) ? words[0] : words[2];
	}
	return 0;
}

/* The variables are not exported, and often stripped. */
static u64 find_flag(const struct elf_file *file, const GElf_Phdr *segment,
		     const struct buffer *bytes, const char *name)
{
	const u8 *at = bytes->data, *end = at + bytes->size;
	u64 flag = 0;

	for (int i = 0; !flag && i < MAX_CANDIDATES; i++, at++) {
		at = memmem(at, end - at, name, strlen(name) + 1);
		if (!at)
			break;
		flag = flag_named_at(file, segment->p_vaddr + (at - bytes->data));
	}
	return flag;
}

void hotspot_identify(const struct elf_file *file, struct binary *binary)
{
	const struct buffer *names = &binary->symbols.names;
	u64 base = file->code.items[0].address - file->code.items[0].offset;
	AUTO_BUFFER struct buffer bytes = {};
	GElf_Sym symbol;

	if (!memmem(names->data, names->size, ENTRY_POINT, sizeof(ENTRY_POINT)) ||
	    !elf_symbol_find(file, "gHotSpotVMStructs", &symbol))
		return;
	for (size_t i = MIN(file->segments.count, MAX_SEGMENTS); i--;) {
		const GElf_Phdr *segment = &file->segments.items[i];

		if (segment->p_type != PT_LOAD || segment->p_flags & PF_W ||
		    !elf_file_read(file, segment->p_offset, segment->p_filesz, &bytes))
			continue;

		u64 preserves = find_flag(file, segment, &bytes, "PreserveFramePointer");
		u64 compiles = preserves ? find_flag(file, segment, &bytes, "UseCompiler") : 0;

		if (compiles) {
			binary->runtime =
				(struct runtime_file){ RUNTIME_HOTSPOT,
						       0,
						       { [HOTSPOT_KEEPS_FRAME_POINTERS] =
								 preserves - base,
							 [HOTSPOT_COMPILES] = compiles - base } };
			return;
		}
	}
}
