#include <string.h>

#include "bpf/shared/python_layouts.h"
#include "daemon/elf/arch/arch.h"
#include "daemon/runtimes/python/python.h"

#define FINAL_RELEASE 0xf

/* 3.11 was the first to export its version, and 3.10 the first to export Py_NewRef(). */
static u32 minor_version(const struct elf_file *file)
{
	GElf_Sym symbol;

	if (!elf_symbol_find(file, "Py_Version", &symbol))
		return elf_symbol_find(file, "Py_NewRef", &symbol) ? 10 : 0;

	u64 version = elf_file_initial_word(file, symbol.st_value);

	return version >> 24 == 3 && (version >> 4 & 0xf) == FINAL_RELEASE ? version >> 16 & 0xff
									   : 0;
}

/* A build without the GIL, or one that traces references, has larger objects. */
static bool has_layout(const struct elf_file *file, const GElf_Sym *code_type, u32 minor)
{
	u32 number = minor - PYTHON_FIRST_MINOR;

	return elf_file_is_for(file, ARCH_ELF_MACHINE) && number < ARRAY_SIZE(python_layouts) &&
	       code_type->st_size == python_layouts[number].type_size &&
	       elf_file_initial_word(file, code_type->st_value + PYTHON_TYPE_BASIC_SIZE) ==
		       python_layouts[number].code_size;
}

void python_identify(const struct elf_file *file, struct binary *binary)
{
	GElf_Sym runtime, code_type;

	if (!elf_symbol_find(file, "PyCode_Type", &code_type))
		return;

	u32 minor = minor_version(file);
	u64 base = elf_file_base(file);

	if (!has_layout(file, &code_type, minor) ||
	    !elf_symbol_find(file, "_PyRuntime", &runtime)) {
		binary->flags |= MODULE_UNKNOWN_PYTHON;
		return;
	}
	binary->flags |= MODULE_INTERPRETER;
	binary->runtime =
		(struct runtime_file){ RUNTIME_PYTHON,
				       minor,
				       { [PYTHON_RUNTIME] = runtime.st_value - base,
					 [PYTHON_CODE_TYPE] = code_type.st_value - base } };
}
