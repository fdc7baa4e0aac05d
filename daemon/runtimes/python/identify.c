#include <string.h>

#include "bpf/shared/python_layouts.h"
#include "daemon/elf/arch/arch.h"
#include "lib/elf/loaded.h"
#include "daemon/runtimes/python/python.h"

#define FINAL_RELEASE 0xf

#define TABLE_COOKIE "xdebugpy"
#define TABLE_MINOR 13

/* How _Py_DebugOffsets begin, at the start of _PyRuntime. Each of their figures is a word. */
enum table_word {
	TABLE_COOKIE_WORD,
	TABLE_VERSION,
	TABLE_FREE_THREADED,
};

_Static_assert(offsetof(struct python_layout, minor) == RUNTIME_OFFSETS * sizeof(u16),
	       "a layout begins with the offsets of a runtime_file");

/* 3.11 was the first to export its version. Each of the two before has functions that were new. */
static u32 minor_version(const struct elf_file *file)
{
	GElf_Sym symbol;

	if (!elf_symbol_find(file, "Py_Version", &symbol))
		return elf_symbol_find(file, "Py_NewRef", &symbol)	   ? 10
		       : elf_symbol_find(file, "PyFrame_GetBack", &symbol) ? 9
									   : 0;

	u64 version = loaded_initial_word(file, symbol.st_value);

	return version >> 24 == 3 && (version >> 4 & 0xf) == FINAL_RELEASE ? version >> 16 & 0xff
									   : 0;
}

static u64 table_word(const struct elf_file *file, u64 table, enum table_word word)
{
	return loaded_initial_word(file, table + word * sizeof(u64));
}

/* Replaces the figures of a layout with those of the file's own table; false if it has none. */
static bool read_table(const struct elf_file *file, u64 table, u32 number,
		       struct python_layout *layout)
{
	u64 cookie = table_word(file, table, TABLE_COOKIE_WORD);
	u16 places[RUNTIME_OFFSETS], offsets[RUNTIME_OFFSETS];
	u16 unicode_extra = layout->unicode_data - layout->ascii_data;

	if (memcmp(&cookie, TABLE_COOKIE, sizeof(cookie)) != 0 ||
	    table_word(file, table, TABLE_VERSION) >> 16 != (3U << 8 | layout->minor))
		return false;
	memcpy(places, &python_table_places[number], sizeof(places));
	memcpy(offsets, layout, sizeof(offsets));
	for (size_t i = 0; i < RUNTIME_OFFSETS; i++) {
		u64 offset = places[i] ? loaded_initial_word(file, table + places[i]) : offsets[i];

		if (offset > UINT16_MAX)
			return false;
		offsets[i] = offset;
	}
	memcpy(layout, offsets, sizeof(offsets));
	layout->unicode_data = layout->ascii_data + unicode_extra;
	return true;
}

/* Sets the version and the offsets; false for a build of which they would not be true. */
static bool find_layout(const struct elf_file *file, u64 runtime, u64 code_type,
			struct runtime_file *found)
{
	u32 minor = minor_version(file), number = 0;
	bool is_free_threaded =
		minor >= TABLE_MINOR && table_word(file, runtime, TABLE_FREE_THREADED);

	while (python_layouts[number].minor != minor ||
	       python_layouts[number].is_free_threaded != is_free_threaded)
		if (++number == ARRAY_SIZE(python_layouts))
			return false;

	struct python_layout layout = python_layouts[number];

	if (minor >= TABLE_MINOR && !read_table(file, runtime, number, &layout))
		return false;
	found->version = number;
	memcpy(found->offsets, &layout, sizeof(found->offsets));
	/* This shows a table that is laid out otherwise, and the larger objects of
	 * --with-trace-refs. */
	return layout.object_type == python_layouts[number].object_type &&
	       loaded_initial_word(file, code_type + layout.object_type + PYTHON_TYPE_BASIC_SIZE) ==
		       layout.code_size;
}

void python_identify(const struct elf_file *file, struct binary *binary)
{
	struct runtime_file found = { .id = RUNTIME_PYTHON };
	GElf_Sym runtime, code_type;

	if (!elf_symbol_find(file, "PyCode_Type", &code_type))
		return;
	if (!elf_file_is_for(file, ARCH_ELF_MACHINE) ||
	    !elf_symbol_find(file, "_PyRuntime", &runtime) ||
	    !find_layout(file, runtime.st_value, code_type.st_value, &found)) {
		binary->flags |= MODULE_UNKNOWN_PYTHON | MODULE_UNKNOWN_RUNTIME;
		return;
	}
	found.addresses[PYTHON_RUNTIME] = runtime.st_value - elf_file_base(file);
	found.addresses[PYTHON_CODE_TYPE] = code_type.st_value - elf_file_base(file);
	binary->flags |= MODULE_INTERPRETER;
	binary->runtime = found;
}

bool python_has_trampolines(const struct runtime_file *file)
{
	return file->id == RUNTIME_PYTHON &&
	       python_layouts[file->version].minor >= PYTHON_TRAMPOLINE_MINOR;
}
