#include "bpf/shared/hotspot.h"
#include "daemon/runtimes/hotspot/hotspot.h"

static const char *const table_names[] = {
	[HOTSPOT_FIELDS] = "gHotSpotVMStructs",
	[HOTSPOT_TYPES] = "gHotSpotVMTypes",
	[HOTSPOT_CONSTANTS] = "gHotSpotVMIntConstants",
};

static u64 loaded_end(const struct elf_file *file)
{
	u64 end = 0;

	for (size_t i = 0; i < file->segments.count; i++)
		if (file->segments.items[i].p_type == PT_LOAD)
			end = MAX(end, file->segments.items[i].p_vaddr +
					       file->segments.items[i].p_memsz);
	return end;
}

void hotspot_identify(const struct elf_file *file, struct binary *binary)
{
	u64 base = elf_file_base(file);
	struct runtime_file library = { .id = RUNTIME_HOTSPOT };
	GElf_Sym symbol;

	/* OpenJ9. To BPF, a library without a size is one without tables. */
	if (elf_symbol_find(file, "J9_CreateJavaVM", &symbol)) {
		binary->runtime = library;
		binary->flags |= MODULE_UNKNOWN_JVM;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(table_names); i++) {
		if (!elf_symbol_find(file, table_names[i], &symbol))
			return;
		library.addresses[i] = symbol.st_value - base;
	}
	library.version = MIN(loaded_end(file) - base, UINT32_MAX);
	binary->runtime = library;
	binary->flags |= MODULE_INTERPRETER | MODULE_JVM;
}

const struct runtime hotspot_runtime = {
	.name = "HotSpot",
	.id = RUNTIME_HOTSPOT,
	.kind = FUNCTION_JAVA,
	.clue = "_CreateJavaVM",
	.recognise = hotspot_identify,
	.add_frames = hotspot_add_frames,
	.decode_name = hotspot_decode_name,
	.futex_use = hotspot_futex_use,
};
