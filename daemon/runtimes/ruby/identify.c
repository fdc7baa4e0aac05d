/* Recognises Ruby, and finds what a stripped build has no symbols for. */
#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/elf/loaded.h"
#include "daemon/runtimes/ruby/ruby.h"
#include "lib/base/text.h"

#define MAX_DESCRIPTION 32
#define MAX_FUNCTION_SIZE 1024
#define MAX_DATA_SIZE MIB
#define MAX_LAUNCHER_SIZE 8192

/* A release may add a few IDs that are known at compile time. */
#define MAX_ADDED_IDS 4

static const struct {
	const char *description;
	u64 first_id; /* with which ruby_global_symbols begins */
} series[RUBY_SERIES] = {
	[RUBY_3_1] = { "ruby 3.1.", 0xee }, [RUBY_3_2] = { "ruby 3.2.", 0xf1 },
	[RUBY_3_3] = { "ruby 3.3.", 0xf1 }, [RUBY_3_4] = { "ruby 3.4.", 0xf6 },
	[RUBY_4_0] = { "ruby 4.0.", 0xfb },
};

/* Returns the address of a symbol and reads its first bytes; 0 if the file lacks it. */
static u64 read_symbol(const struct elf_file *file, const char *name, u64 limit,
		       struct buffer *bytes)
{
	GElf_Sym symbol;

	if (elf_symbol_find(file, name, &symbol) && symbol.st_size &&
	    loaded_read_initial(file, symbol.st_value, MIN(symbol.st_size, limit), bytes))
		return symbol.st_value;
	bytes->size = 0;
	return 0;
}

/* RUBY_SERIES for any other, and for a preview such as "ruby 4.0.0preview2". */
static enum ruby_series series_of(const char *description)
{
	for (int i = 0; i < RUBY_SERIES; i++) {
		if (!text_starts_with(description, series[i].description))
			continue;

		const char *rest = description + strlen(series[i].description);

		rest += strspn(rest, "0123456789");
		if (rest[0] == ' ' || (rest[0] == 'p' && rest[1] != 'r'))
			return i;
	}
	return RUBY_SERIES;
}

/* Without its symbol, it is the one variable that begins with the first free ID and two NULLs. */
static u64 find_symbols(const struct elf_file *file, u64 first_id)
{
	const struct elf_section *data = elf_file_section(file, ".data");
	AUTO_BUFFER struct buffer bytes = {};
	GElf_Sym symbol;
	u64 found = 0, words[3];

	if (elf_symbol_find(file, "ruby_global_symbols", &symbol))
		return symbol.st_value;
	if (!data || data->header.sh_size > MAX_DATA_SIZE ||
	    !elf_file_read_section(file, data, &bytes))
		return 0;
	for (size_t at = 0; at + sizeof(words) <= bytes.size; at += sizeof(u64)) {
		memcpy(words, bytes.data + at, sizeof(words));
		if (words[0] - first_id > MAX_ADDED_IDS || words[1] || words[2])
			continue;
		if (found)
			return 0;
		found = data->header.sh_addr + at;
	}
	return found;
}

/* Without its symbol, it is what rb_iseq_eval() ends in: the only jump out of that function. */
static u64 find_unnamed_evaluator(const struct elf_file *file)
{
	AUTO_BUFFER struct buffer code = {};
	u64 address = read_symbol(file, "rb_iseq_eval", MAX_FUNCTION_SIZE, &code);
	struct instruction instruction;

	for (size_t at = 0; at < code.size && arch_run_instruction(code.data + at, code.size - at,
								   NULL, &instruction);
	     at += instruction.length)
		if (instruction.flow == FLOW_JUMP && instruction.has_target &&
		    at + instruction.target >= code.size)
			return address + at + instruction.target;
	return 0;
}

static bool name_evaluator(const struct elf_file *file, struct symbol_table *symbols)
{
	GElf_Sym symbol;

	if (elf_symbol_find(file, RUBY_EVALUATOR, &symbol))
		return true;

	u64 address = find_unnamed_evaluator(file);

	if (address && symbols->candidates.count) {
		symbol_table_add(symbols, address, 0, RUBY_EVALUATOR, SYMBOL_LOCAL, true);
		symbol_table_sort(symbols);
	}
	return address;
}

/* The last two offsets at which a function without branches reads; 0 where it has none. */
struct accessor {
	u64 outer, inner;
	bool calls;
};

static struct accessor read_accessor(const struct elf_file *file, const char *name)
{
	AUTO_BUFFER struct buffer code = {};
	struct accessor accessor = {};
	struct instruction instruction;

	read_symbol(file, name, MAX_FUNCTION_SIZE, &code);
	for (size_t at = 0; at < code.size && arch_run_instruction(code.data + at, code.size - at,
								   NULL, &instruction);
	     at += instruction.length) {
		u64 offset = arch_member_offset(code.data + at, instruction.length);

		if (instruction.flow == FLOW_RETURN)
			return accessor;
		if (instruction.flow == FLOW_CALL)
			accessor = (struct accessor){ .calls = true };
		else if (instruction.flow != FLOW_NEXT)
			break;
		else if (offset && offset <= UINT16_MAX)
			accessor = (struct accessor){ accessor.inner, offset, accessor.calls };
	}
	return (struct accessor){};
}

static void find_offsets(const struct elf_file *file, u16 *offsets)
{
	struct accessor count = read_accessor(file, "rb_gc_count");

	offsets[RUBY_VM_OBJSPACE] =
		count.calls ? read_accessor(file, "rb_gc_get_objspace").inner : count.outer;
	offsets[RUBY_OBJSPACE_COUNT] = offsets[RUBY_VM_OBJSPACE] ? count.inner : 0;
	offsets[RUBY_VM_SHAPES] = read_accessor(file, "rb_shape_get_shape_by_id").inner;
}

void ruby_identify(const struct elf_file *file, struct binary *binary)
{
	AUTO_BUFFER struct buffer description = {};
	GElf_Sym symbol;

	/* An executable may have a copy of the description, for a Ruby that is in its library. */
	if (!elf_symbol_find(file, "ruby_run_node", &symbol))
		return;

	const struct elf_range *text = &file->code.items[0];
	struct runtime_file ruby = { .id = RUNTIME_RUBY, .version = RUBY_SERIES };
	u64 base = elf_file_base(file), symbols = 0;

	if (elf_file_is_for(file, ARCH_ELF_MACHINE) &&
	    read_symbol(file, "ruby_description", MAX_DESCRIPTION, &description))
		ruby.version = series_of((const char *)description.data);
	if (ruby.version < RUBY_SERIES) {
		symbols = find_symbols(file, series[ruby.version].first_id);
		find_offsets(file, ruby.offsets);
	}
	if (!symbols || (ruby.version == RUBY_3_2 && !ruby.offsets[RUBY_VM_SHAPES]) ||
	    !name_evaluator(file, &binary->symbols)) {
		binary->flags |= MODULE_UNKNOWN_RUNTIME;
		return;
	}
	ruby.addresses[RUBY_SYMBOLS] = symbols - base;
	ruby.addresses[RUBY_TEXT] = text->address - base;
	ruby.addresses[RUBY_TEXT_END] = text->address + text->size - base;
	binary->runtime = ruby;
	binary->flags |= MODULE_INTERPRETER;
}

static void identify_launcher(const struct elf_file *file, struct binary *binary)
{
	if (file->code.items[0].size <= MAX_LAUNCHER_SIZE)
		binary->flags |= MODULE_INTERPRETER;
}

const struct runtime ruby_launcher_runtime = { .clue = "ruby_run_node@plt",
					       .recognise = identify_launcher };
