/* V8 exports its layout for debuggers, as integers that the file has the values of. */
#include <string.h>

#include "bpf/shared/v8.h"
#include "daemon/elf/arch/arch.h"
#include "lib/elf/loaded.h"
#include "daemon/runtimes/v8/v8.h"
#include "lib/base/text.h"

#define CONSTANT_PREFIX "v8dbg_"
#define FRAME_TYPE_PREFIX "frametype_"
#define MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define MINOR_SYMBOL "_ZN2v88internal7Version6minor_E"

/* Those of Node.js 18 and 26. The constants do not tell all that BPF relies on. */
#define OLDEST_V8 10
#define NEWEST_V8 14

#define MISSING INT32_MIN

/* A member's name ends in "__" and its type, which changes between versions, and is left out. */
static const struct constant {
	const char *name;
	s32 value;
} fixed[] = {
	{ "TaggedSize", sizeof(u64) },
	{ "HeapObjectTag", V8_TAG },
	{ "SmiShiftSize", 31 },
	{ "off_fp_context", -V8_FRAME_CONTEXT },
	{ "off_fp_function", -V8_FRAME_FUNCTION },
	{ "class_Map__instance_type", V8_MAP_TYPE },
	{ "class_Script__name", V8_SCRIPT_NAME },
	{ "class_Script__line_ends", V8_SCRIPT_ID - sizeof(u64) },
	{ "scopeinfo_idx_ncontextlocals", V8_SCOPE_LOCAL_COUNT / sizeof(u64) - 1 },
	{ "FirstNonstringType", V8_STRING_TYPES },
	{ "StringRepresentationMask", V8_REPRESENTATION },
	{ "SeqStringTag", V8_SEQUENTIAL },
	{ "ConsStringTag", V8_CONS },
	{ "ExternalStringTag", V8_EXTERNAL },
	{ "SlicedStringTag", V8_SLICED },
	{ "ThinStringTag", V8_THIN },
	{ "OneByteStringTag", V8_ONE_BYTE },
	{ "class_String__length", V8_STRING_LENGTH },
	{ "class_SeqOneByteString__chars", V8_STRING_FIRST },
	{ "class_ConsString__second", V8_STRING_SECOND },
	{ "class_SlicedString__offset", V8_STRING_SECOND },
};

/* The constants leave out much of this, so inlining is read only in these versions. */
static const struct {
	u32 major, minor;
	struct v8_code_layout layout;
} code_layouts[] = {
	{ 10,
	  2,
	  { .deopt = 16, .flags = 48, .size = 40, .literals = 2, .shared = 6, .offset_shift = 1 } },
	{ 11,
	  3,
	  { .code = 8,
	    .deopt = 16,
	    .flags = 48,
	    .size = 56,
	    .literals = 2,
	    .shared = 6,
	    .offset_shift = 1 } },
	{ 12,
	  4,
	  { .code = 8,
	    .deopt = 8,
	    .flags = 48,
	    .size = 52,
	    .literals = 2,
	    .shared = 6,
	    .offset_shift = 1 } },
	{ 13,
	  6,
	  { .code = 8,
	    .deopt = 8,
	    .flags = 52,
	    .size = 56,
	    .literals = 3,
	    .shared = 7,
	    .is_shared_wrapped = true,
	    .offset_shift = 1 } },
	{ 14,
	  1,
	  { .code = 8,
	    .deopt = 8,
	    .flags = 52,
	    .size = 56,
	    .literals = 3,
	    .shared = 7,
	    .is_shared_wrapped = true,
	    .offset_shift = 2 } },
	{ 14,
	  6,
	  { .code = 8,
	    .deopt = 8,
	    .flags = 52,
	    .size = 56,
	    .literals = 3,
	    .shared = 7,
	    .is_shared_wrapped = true,
	    .offset_shift = 2 } },
};

/* A file has some 500. */
#define MAX_CONSTANTS 4096

struct exports {
	const struct elf_file *file;
	struct buffer names;
	struct {
		size_t name;
		u64 address;
	} items[MAX_CONSTANTS];
	size_t count;
	u64 major, minor; /* their addresses */
};

static bool note_export(void *context, const char *name, const GElf_Sym *symbol)
{
	struct exports *exports = context;

	if (strcmp(name, MAJOR_SYMBOL) == 0)
		exports->major = symbol->st_value;
	if (strcmp(name, MINOR_SYMBOL) == 0)
		exports->minor = symbol->st_value;
	if (!text_starts_with(name, CONSTANT_PREFIX) || exports->count == MAX_CONSTANTS)
		return false;
	name += strlen(CONSTANT_PREFIX);
	exports->items[exports->count].name = exports->names.size;
	exports->items[exports->count++].address = symbol->st_value;
	buffer_add(&exports->names, name, strnlen(name, UINT8_MAX));
	buffer_add_byte(&exports->names, 0);
	return false;
}

static const char *name_at(const struct exports *exports, size_t i)
{
	return (const char *)exports->names.data + exports->items[i].name;
}

/* One that is zero may be in .bss, which reads as that. */
static s32 value_at(const struct exports *exports, size_t i)
{
	return (s32)loaded_initial_word(exports->file, exports->items[i].address);
}

static s32 constant(const struct exports *exports, const char *name)
{
	for (size_t i = 0; i < exports->count; i++) {
		if (!text_starts_with(name_at(exports, i), name))
			continue;

		const char *rest = name_at(exports, i) + strlen(name);

		if (!*rest || text_starts_with(rest, "__"))
			return value_at(exports, i);
	}
	return MISSING;
}

static u64 wasm_frames(const struct exports *exports)
{
	u64 types = 0;

	for (size_t i = 0; i < exports->count; i++)
		if (text_starts_with(name_at(exports, i), FRAME_TYPE_PREFIX) &&
		    strstr(name_at(exports, i), "Wasm"))
			types |= 1ULL << (u32)value_at(exports, i) % V8_FRAME_TYPES;
	return types;
}

/* A value from 1 to `most`, or else 0, which no member of a layout can be. */
static u32 bounded(s64 value, s64 most)
{
	return value > 0 && value <= most ? value : 0;
}

static u16 type_of(const struct exports *exports, const char *name)
{
	return bounded(constant(exports, name), INT16_MAX);
}

static u8 offset_of(const struct exports *exports, const char *name, s64 addend)
{
	return bounded(constant(exports, name) + addend, INT8_MAX);
}

static struct v8_code_layout code_layout(const struct exports *exports)
{
	u32 major = loaded_initial_word(exports->file, exports->major);
	u32 minor = loaded_initial_word(exports->file, exports->minor);

	for (size_t i = 0; i < ARRAY_SIZE(code_layouts); i++) {
		struct v8_code_layout layout = code_layouts[i].layout;

		if (code_layouts[i].major != major || code_layouts[i].minor != minor)
			continue;
		layout.type =
			type_of(exports, layout.code ? "type_InstructionStream" : "type_Code");
		layout.header = bounded(
			constant(exports, layout.code ? "class_InstructionStream__instruction_start"
						      : "class_Code__instruction_start"),
			UINT8_MAX);
		layout.baseline_kind =
			bounded(constant(exports, "CodeKindBaseline"), V8_CODE_KIND_MASK);
		if (layout.header && layout.baseline_kind)
			return layout;
	}
	return (struct v8_code_layout){};
}

static bool read_layout(const struct exports *exports, struct v8_layout *layout)
{
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (constant(exports, fixed[i].name) != fixed[i].value)
			return false;
	*layout = (struct v8_layout){
		.wasm_frames = wasm_frames(exports),
		.code = code_layout(exports),
		.function_type = type_of(exports, "type_JSFunction"),
		.shared_type = type_of(exports, "type_SharedFunctionInfo"),
		.scope_type = type_of(exports, "type_ScopeInfo"),
		.script_type = type_of(exports, "type_Script"),
		.function_shared = offset_of(exports, "class_JSFunction__shared", 0),
		.shared_name =
			offset_of(exports, "class_SharedFunctionInfo__name_or_scope_info", 0),
		.shared_script =
			offset_of(exports, "class_SharedFunctionInfo__script", 0)
				?: offset_of(exports,
					     "class_SharedFunctionInfo__script_or_debug_info", 0),
		/* Its number in the script follows its flags. */
		.shared_id = offset_of(exports, "class_SharedFunctionInfo__flags", sizeof(u32)),
		/* Slots are counted from after the map. */
		.scope_locals = bounded((constant(exports, "scopeinfo_idx_first_vars") + 1LL) *
						(s64)sizeof(u64),
					INT8_MAX),
		.regexp_frame =
			bounded(constant(exports, "frametype_IrregexpFrame"), V8_FRAME_TYPES - 1),
	};
	return layout->function_type && layout->shared_type && layout->scope_type &&
	       layout->script_type && layout->function_shared && layout->shared_name &&
	       layout->shared_script && layout->scope_locals &&
	       layout->shared_id > MAX(layout->shared_name, layout->shared_script);
}

void v8_identify(const struct elf_file *file, struct binary *binary)
{
	AUTO_FREE struct exports *exports = xcalloc(1, sizeof(*exports));
	struct runtime_file runtime = { .id = RUNTIME_V8 };

	exports->file = file;
	elf_symbols_visit(file, SHT_DYNSYM, note_export, exports);
	if (exports->major)
		runtime.version = loaded_initial_word(file, exports->major);
	if (elf_file_is_for(file, ARCH_ELF_MACHINE) && runtime.version >= OLDEST_V8 &&
	    runtime.version <= NEWEST_V8 && read_layout(exports, (void *)runtime.offsets)) {
		binary->runtime = runtime;
		binary->flags |= MODULE_INTERPRETER | MODULE_OWN_THREADS;
	} else if (exports->major || exports->count) {
		binary->flags |= MODULE_UNKNOWN_RUNTIME;
	}
	buffer_release(&exports->names);
}
