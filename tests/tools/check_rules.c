/*
 * check_rules cfi|inferred FILE...
 *
 * Holds thprof's unwind tables against libdw's reading of each file's .eh_frame, and prints a line
 * of JSON for each file. "cfi" takes a step both ways from made-up registers and memory, at both
 * ends of every row. "inferred" hides the .eh_frame from thprof, and compares the frame sizes that
 * it works out from the code with those that the compiler wrote down.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "daemon/runtimes/table.h"
#include "daemon/pipeline/copy_walk.h"

#define MAX_SHOWN 10

static u64 made_up(u64 seed)
{
	seed = (seed + 1) * 0x9e3779b97f4a7c15ULL;
	return (seed ^ seed >> 29) & 0x7ffffffffff8ULL;
}

#define UNWIND_FUNCTION static

struct unwinder {
	struct unwind_state state;
};

static bool unwind_read(UNUSED struct unwinder *unwinder, u64 address, u64 *word)
{
	*word = made_up(address);
	return true;
}

static const union unwind_cell *unwind_cell(const void *arena, u32 number)
{
	return (const union unwind_cell *)arena + number;
}

#include "bpf/shared/unwind_step.h"

struct check {
	const char *path;
	struct stored_table table;
	u64 agree, differ, unsupported, unknown, incomparable;
	u64 kinds[RULE_UNSUPPORTED + 1], bases[GPR_COUNT];
};

static struct unwinder made_up_unwinder(u64 pc)
{
	struct unwinder unwinder = { { .pc = pc, .known = GPR_ALL } };

	for (int reg = 0; reg < GPR_COUNT; reg++)
		unwinder.state.registers[reg] = made_up(reg);
	return unwinder;
}

static u64 register_value(u64 reg, u64 pc)
{
	return reg == ARCH_PC_COLUMN ? pc : made_up(reg);
}

static u64 combine(u8 operation, u64 a, u64 b)
{
	switch (operation) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_shl:
		return a << (b & 63);
	case DW_OP_ge:
		return (s64)a >= (s64)b;
	default:
		return 0;
	}
}

/* The value of libdw's expression; a location's value is what is there. */
static u64 evaluate(const Dwarf_Op *ops, size_t count, u64 pc, u64 cfa, bool is_location)
{
	u64 stack[64] = {}, *top = stack + 8;

	for (const Dwarf_Op *op = ops; op < ops + MIN(count, 8UL * 4); op++) {
		if (op->atom == DW_OP_regx)
			return register_value(op->number, pc);
		if (op->atom == DW_OP_stack_value)
			is_location = false;
		else if (op->atom == DW_OP_call_frame_cfa)
			*++top = cfa;
		else if (op->atom == DW_OP_bregx)
			*++top = register_value(op->number, pc) + op->number2;
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			*++top = register_value(op->atom - DW_OP_breg0, pc) + op->number;
		else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
			*++top = op->atom - DW_OP_lit0;
		else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
			*++top = op->number;
		else if (op->atom == DW_OP_plus_uconst)
			*top += op->number;
		else if (op->atom == DW_OP_deref)
			*top = made_up(*top);
		else if (top > stack)
			top--, *top = combine(op->atom, top[0], top[1]);
	}
	return is_location ? made_up(*top) : *top;
}

/* False if libdw has no rule of the function's own for the register. */
static bool caller_value(Dwarf_Frame *frame, int reg, u64 pc, u64 cfa, u64 *value)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, reg, space, &ops, &count) != 0 || !count)
		return false;
	*value = evaluate(ops, count, pc, cfa, true);
	return true;
}

/* False in an outermost frame. A link register that has no rule still holds the address. */
static bool return_address(Dwarf_Frame *frame, u64 pc, u64 cfa, u64 *value)
{
	int column = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op space[3], *ops;
	size_t count;

	if (caller_value(frame, column, pc, cfa, value))
		return true;
	*value = made_up(column);
	/* libdw takes a register that calls do not preserve for undefined. */
	return column < GPR_COUNT &&
	       (column != ARCH_RETURN_COLUMN ||
		(dwarf_frame_register(frame, column, space, &ops, &count) == 0 && !ops));
}

/* Where libdw has the return address saved, from the cfa; 0 if it is not saved. */
static s64 saved_return(Dwarf_Frame *frame)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, ARCH_RETURN_COLUMN, space, &ops, &count) != 0 ||
	    count != 2 || ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (s64)ops[1].number;
}

static bool steps_agree(Dwarf_Frame *frame, u64 pc, const struct unwind_rule *rule)
{
	struct unwinder unwinder = made_up_unwinder(pc);
	Dwarf_Op *ops;
	size_t count;
	u64 value;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0)
		return false;

	u64 cfa = evaluate(ops, count, pc, 0, false);
	int end = unwind_step(&unwinder, rule);

	if (!return_address(frame, pc, cfa, &value))
		return end == WALK_WHOLE;
	if (end != WALK_GOES_ON || unwinder.state.pc != value)
		return false;
	for (int slot = SLOT_SP; slot < SLOT_COUNT; slot++) {
		int reg = ARCH_SLOT_REGISTER(slot);

		if (!caller_value(frame, reg, pc, cfa, &value))
			value = slot == SLOT_SP ? cfa : made_up(reg);
		/* Where thprof knows better: the unwind data of glibc's lazy binder on arm64. */
		if (slot == SLOT_SP && ARCH_RETURN_COLUMN < GPR_COUNT && saved_return(frame) == 8)
			value += 16;
		/* To give a register up is safe: a walk that needs it is marked. */
		if (unwind_load(&unwinder, reg) == 0 ? unwinder.state.registers[reg] != value
						     : rule->place[slot] != PLACE_LOST)
			return false;
	}
	return true;
}

static void counters(struct check *check, bool agrees, u64 pc)
{
	if (agrees)
		check->agree++;
	else if (check->differ++ < MAX_SHOWN)
		fprintf(stderr, "%s: differs at %llx\n", check->path, pc);
}

static void check_cfi(struct check *check, Dwarf_Frame *frame, u64 pc, u64 offset)
{
	const struct unwind_rule *rule = stored_table_rule(&check->table, offset);
	Dwarf_Op *ops;
	size_t count;

	check->kinds[rule ? rule->kind : RULE_NONE]++;
	if (rule && (rule->kind == RULE_OFFSET || rule->kind == RULE_INDIRECT))
		check->bases[rule->cfa_register]++;
	if (rule && rule->kind == RULE_UNSUPPORTED) {
		if (check->unsupported++ < MAX_SHOWN)
			fprintf(stderr, "%s: unsupported at %llx\n", check->path, pc);
	} else if (dwarf_frame_cfa(frame, &ops, &count) != 0) {
		/* libgcrypt goes from an expression back to a register. libgcc takes that; libdw
		 * not. */
		check->incomparable++;
	} else {
		counters(check, rule && rule->kind != RULE_NONE && steps_agree(frame, pc, rule),
			 pc);
	}
}

/*
 * Where the rules start from different registers, the saved return address shows the frame's size
 * too, if it lies at the bottom. Just after it is saved or restored, both its places are right.
 */
static void check_inferred(struct check *check, Dwarf_Frame *frame, u64 pc, u64 offset)
{
	const struct unwind_rule *rule = stored_table_rule(&check->table, offset);
	Dwarf_Op *ops;
	size_t count;

	if (!rule || rule->kind == RULE_NONE || rule->kind >= RULE_FIBER_START ||
	    (rule->kind == RULE_OFFSET && rule->place[SLOT_RETURN] == PLACE_LOST)) {
		check->unknown++;
		return;
	}

	bool is_plain = dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 &&
			rule->kind == RULE_OFFSET;
	bool same_base = is_plain && ops->number == rule->cfa_register;
	bool both_saved = is_plain && ARCH_RETURN_COLUMN < GPR_COUNT && saved_return(frame) &&
			  rule->place[SLOT_RETURN] == PLACE_AT_CFA;

	if (!same_base && !both_saved)
		check->incomparable++;
	else
		counters(check,
			 (!same_base || (s64)ops->number2 == rule->cfa_offset) &&
				 (!both_saved || saved_return(frame) == rule->offset[SLOT_RETURN]),
			 pc);
}

static void check_range(struct check *check, Dwarf_CFI *cfi, const struct elf_file *file,
			const struct elf_range *range, bool inferred)
{
	AUTO_BUFFER struct buffer code = {};
	u64 to_offset = range->offset - range->address, limit = range->address + range->size;
	Dwarf_Addr end;

	elf_file_read(file, range->offset, inferred ? range->size : 0, &code);
	for (u64 pc = range->address; pc < limit; pc = MAX(end, pc + 1)) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct instruction instruction;

		end = 0;
		if (dwarf_cfi_addrframe(cfi, pc, &frame) != 0)
			continue;
		dwarf_frame_info(frame, NULL, &end, NULL);
		end = MIN(end, limit);
		for (u64 at = pc; !inferred && at < end; at++)
			/* A long row at both its ends; in a PLT the rule changes within it. */
			if (at - pc < 32 || at == end - 1)
				check_cfi(check, frame, at, at + to_offset);
		for (u64 at = pc; inferred && at < end; at += instruction.length) {
			if (!arch_run_instruction(code.data + (at - range->address), limit - at,
						  NULL, &instruction))
				break;
			if (!instruction.is_padding)
				check_inferred(check, frame, at, at + to_offset);
		}
	}
}

static void print_list(const char *name, const u64 *values, size_t count)
{
	printf(", \"%s\": [", name);
	for (size_t i = 0; i < count; i++)
		printf("%s%llu", i ? ", " : "", values[i]);
	putchar(']');
}

static void check_file(const char *path, bool inferred)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP(elf_file_freep) struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd);
	struct check check = { .path = path };

	if (!file || !elf_file_is_for(file, ARCH_ELF_MACHINE))
		return;
	if (inferred && elf_file_section(file, ".eh_frame"))
		((struct elf_section *)elf_file_section(file, ".eh_frame"))->header.sh_size = 0;

	CLEANUP(binary_freep) struct binary *binary = binary_read(file, NULL, &runtime_hooks);
	size_t cells = table_builder_cells(&binary->unwind);
	AUTO_FREE union unwind_cell *arena = xcalloc(cells, sizeof(*arena));
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

	check.table = (struct stored_table){
		table_builder_write(&binary->unwind, arena, 0), arena, cells, {}
	};
	for (size_t i = 0; cfi && i < file->code.count; i++)
		check_range(&check, cfi, file, &file->code.items[i], inferred);
	dwarf_cfi_end(cfi);
	elf_end(elf);

	printf("{\"rows\": %zu, \"bytes\": %zu, \"agree\": %llu, \"differ\": %llu, \"unsupported\": %llu, \"unknown\": %llu, \"incomparable\": %llu",
	       binary->unwind.rows.count, cells * sizeof(*arena), check.agree, check.differ,
	       check.unsupported, check.unknown, check.incomparable);
	print_list("kinds", check.kinds, ARRAY_SIZE(check.kinds));
	print_list("bases", check.bases, ARRAY_SIZE(check.bases));
	puts("}");
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++)
		check_file(argv[i], strcmp(argv[1], "inferred") == 0);
	return argc < 3 ? EXIT_USAGE : EXIT_SUCCESS;
}
