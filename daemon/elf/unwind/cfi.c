#include "daemon/elf/unwind/cfi.h"

#include <dwarf.h>

#include "daemon/elf/unwind/expression.h"

#define MAX_REMEMBERED 16
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c

struct row {
	struct unwind_rule saved; /* only its places and offsets */
	s32 far[SLOT_COUNT];	  /* an offset from the cfa that is too large for `saved`, or 0 */
	bool has_far, has_no_caller;
	u64 cfa_register, cfa_offset;
	struct cursor cfa_expression; /* stands for those two, unless it is empty */
};

struct program {
	const struct eh_frame *frames;
	const struct eh_common *common;
	struct table_builder *table;
	u64 *byte_budget;
	u64 address, end, to_offset;
	struct row row, initial;
	struct row remembered[MAX_REMEMBERED];
	size_t remembered_count, rules_written;
};

int rule_slot_of(u64 reg)
{
	for (int slot = SLOT_SP; slot < SLOT_COUNT; slot++)
		if (ARCH_SLOT_REGISTER(slot) == reg)
			return slot;
	return -1;
}

static int slot_of(const struct program *program, u64 column)
{
	return column == program->common->return_column ? SLOT_RETURN : rule_slot_of(column);
}

static bool fits(u64 value, s64 limit)
{
	return (s64)value >= -limit && (s64)value <= limit;
}

/* gcc for arm64 saves registers at the bottom of a frame, however large that is. */
void rule_set_saved(struct unwind_rule *rule, int slot, s32 from_cfa)
{
	s64 from_register = (s64)rule->cfa_offset + from_cfa;

	if (fits(from_cfa, INT16_MAX)) {
		rule->place[slot] = PLACE_AT_CFA;
		rule->offset[slot] = (s16)from_cfa;
	} else if (rule->kind == RULE_OFFSET && fits(from_register, INT16_MAX)) {
		rule->place[slot] = PLACE_AT_REG + rule->cfa_register;
		rule->offset[slot] = (s16)from_register;
	} else {
		rule->place[slot] = PLACE_LOST;
		rule->offset[slot] = 0;
	}
}

static bool set_cfa(struct unwind_rule *rule, const struct term *cfa)
{
	bool indexed = cfa->index != TERM_NONE;

	if (cfa->base < 0 || !fits(cfa->offset, INT32_MAX) || cfa->addend % 8 ||
	    !fits(cfa->addend, INT8_MAX * 8L) || (indexed && (!cfa->indirect || cfa->scale != 8)))
		return false;
	rule->kind = cfa->indirect ? RULE_INDIRECT : RULE_OFFSET;
	rule->cfa_register = cfa->base;
	rule->cfa_offset = (s32)cfa->offset;
	rule->cfa_index = cfa->index + 1;
	rule->cfa_addend = (__s8)((s64)cfa->addend / 8);
	return true;
}

static void allow_for_link_register(struct unwind_rule *rule, const struct term *cfa, u64 link)
{
	/* Until it is saved, the return address is there. */
	if (rule->place[SLOT_RETURN] == PLACE_SAME)
		rule->place[SLOT_RETURN] = PLACE_IS_REG + link;
	/* glibc's lazy binder counts the pair that the PLT has pushed to its caller's frame. */
	if (cfa->base == GPR_SP && rule->place[SLOT_SP] == PLACE_SAME &&
	    rule->place[SLOT_RETURN] == PLACE_AT_CFA && rule->offset[SLOT_RETURN] == 8) {
		rule->place[SLOT_SP] = PLACE_IS_CFA;
		rule->offset[SLOT_SP] = 16;
	}
}

static struct unwind_rule current_rule(const struct program *program, u64 pc, bool *used_pc)
{
	const struct row *row = &program->row;
	struct unwind_rule rule = row->saved;
	struct term cfa = {
		.base = row->cfa_register < GPR_COUNT ? (int)row->cfa_register : TERM_NONE,
		.index = TERM_NONE,
		.offset = row->cfa_offset,
	};

	if (row->has_no_caller)
		return (struct unwind_rule){ .kind = RULE_OUTERMOST };
	if (cursor_left(&row->cfa_expression) &&
	    !expression_reduce(row->cfa_expression, pc, false, &cfa, used_pc))
		return (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
	if (program->common->is_signal_frame && cfa.indirect && cfa.base == GPR_SP &&
	    cfa.offset == ARCH_SIGNAL_REGISTER(GPR_SP))
		return (struct unwind_rule){ .kind = RULE_SIGNAL };
	if (program->common->return_column < GPR_COUNT)
		allow_for_link_register(&rule, &cfa, program->common->return_column);
	if (!set_cfa(&rule, &cfa))
		return (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
	for (int slot = 0; row->has_far && slot < SLOT_COUNT; slot++)
		if (row->far[slot])
			rule_set_saved(&rule, slot, row->far[slot]);
	return rule;
}

/* Writes the current row for the code up to an address. */
static void advance_to(struct program *program, u64 address)
{
	address = MIN(address, program->end);
	while (program->address < address) {
		bool used_pc = false;
		struct unwind_rule rule = current_rule(program, program->address, &used_pc);

		if (used_pc && !*program->byte_budget) {
			rule = (struct unwind_rule){ .kind = RULE_UNSUPPORTED };
			used_pc = false;
		}
		table_builder_add(program->table, program->address + program->to_offset, &rule);
		program->rules_written++;
		*program->byte_budget -= used_pc;
		program->address = used_pc ? program->address + 1 : address;
	}
}

static void advance_by(struct program *program, u64 steps)
{
	advance_to(program, program->address + steps * program->common->code_factor);
}

static void set_place(struct program *program, u64 column, enum rule_place place, u64 offset)
{
	int slot = slot_of(program, column);

	if (slot < 0)
		return;
	program->row.far[slot] = 0;
	if (!fits(offset, INT16_MAX)) {
		if (place == PLACE_AT_CFA && fits(offset, INT32_MAX))
			program->row.far[slot] = (s32)offset;
		program->row.has_far = true;
		place = PLACE_LOST;
	}
	if (slot == SLOT_RETURN)
		program->row.has_no_caller = false;
	program->row.saved.place[slot] = place;
	program->row.saved.offset[slot] = (s16)(place == PLACE_LOST ? 0 : offset);
}

static void set_place_by_expression(struct program *program, u64 column, struct cursor expression,
				    bool is_value)
{
	struct term term;
	bool used_pc = false;
	bool known = expression_reduce(expression, 0, true, &term, &used_pc) && !used_pc &&
		     term.base != TERM_NONE && term.index == TERM_NONE;

	/* The value that is read from an address is simply at that address. */
	if (known && is_value && term.indirect && !term.addend)
		is_value = term.indirect = false;
	if (!known || term.indirect)
		set_place(program, column, PLACE_LOST, 0);
	else if (term.base == TERM_CFA)
		set_place(program, column, is_value ? PLACE_IS_CFA : PLACE_AT_CFA, term.offset);
	else
		set_place(program, column, (is_value ? PLACE_IS_REG : PLACE_AT_REG) + term.base,
			  term.offset);
}

static void restore(struct program *program, u64 column)
{
	int slot = slot_of(program, column);

	if (slot < 0)
		return;
	set_place(program, column, program->initial.saved.place[slot],
		  program->initial.saved.offset[slot]);
	if (slot == SLOT_RETURN)
		program->row.has_no_caller = program->initial.has_no_caller;
}

static u64 factored(const struct program *program, struct cursor *in, bool is_signed)
{
	return cursor_leb128(in, is_signed) * program->common->data_factor;
}

/* Runs an instruction whose first operand is the register that it describes. */
static bool run_register_instruction(struct program *program, u8 opcode, struct cursor *in)
{
	u64 column = cursor_varint(in), other;

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_place(program, column, PLACE_AT_CFA,
			  factored(program, in, opcode == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_place(program, column, PLACE_AT_CFA, -factored(program, in, false));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_place(program, column, PLACE_IS_CFA,
			  factored(program, in, opcode == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(program, column);
		return true;
	case DW_CFA_undefined:
		set_place(program, column, PLACE_LOST, 0);
		program->row.has_no_caller |= slot_of(program, column) == SLOT_RETURN;
		return true;
	case DW_CFA_same_value:
		set_place(program, column, PLACE_SAME, 0);
		return true;
	case DW_CFA_register:
		other = cursor_varint(in);
		set_place(program, column, other < GPR_COUNT ? PLACE_IS_REG + other : PLACE_LOST,
			  0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		set_place_by_expression(program, column, cursor_slice(in, cursor_varint(in)),
					opcode == DW_CFA_val_expression);
		return true;
	default:
		return false;
	}
}

static bool run_instruction(struct program *program, struct cursor *in)
{
	struct row *row = &program->row;
	u8 opcode = cursor_byte(in), low_bits = opcode & 0x3f;

	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_offset - 1:
		advance_by(program, low_bits);
		return true;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		advance_by(program, cursor_fixed(in, 1U << (opcode - DW_CFA_advance_loc1)));
		return true;
	case DW_CFA_set_loc:
		advance_to(program, eh_frame_pointer(program->frames, in,
						     program->common->address_encoding));
		return true;
	case DW_CFA_offset ... DW_CFA_restore - 1:
		set_place(program, low_bits, PLACE_AT_CFA, factored(program, in, false));
		return true;
	case DW_CFA_restore ... UINT8_MAX:
		restore(program, low_bits);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		row->cfa_register = cursor_varint(in);
		row->cfa_expression = (struct cursor){};
		if (opcode != DW_CFA_def_cfa_register)
			row->cfa_offset = opcode == DW_CFA_def_cfa ? cursor_varint(in)
								   : factored(program, in, true);
		return true;
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = cursor_varint(in);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = factored(program, in, true);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = cursor_slice(in, cursor_varint(in));
		return cursor_left(&row->cfa_expression);
	case DW_CFA_remember_state:
		if (program->remembered_count == MAX_REMEMBERED)
			return false;
		program->remembered[program->remembered_count++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!program->remembered_count)
			return false;
		*row = program->remembered[--program->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_varint(in);
		return true;
#ifdef ARCH_SIGNS_RETURNS
	/* The step takes the signature off every return address, signed or not. */
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_NEGATE_RA_STATE_WITH_PC:
#endif
	case DW_CFA_nop:
		return true;
	default:
		return run_register_instruction(program, opcode, in);
	}
}

static bool run(struct program *program, struct cursor in)
{
	while (cursor_left(&in))
		if (!run_instruction(program, &in))
			return false;
	return !in.failed;
}

bool cfi_add_rows(struct eh_frame *frames, const struct eh_function *function, u64 file_offset,
		  struct table_builder *table, u64 *byte_budget)
{
	struct cursor instructions;
	struct program program; /* not zeroed: `remembered` is most of it */

	program.frames = frames;
	program.common = eh_frame_open(frames, function, &instructions);
	program.table = table;
	program.byte_budget = byte_budget;
	program.address = function->address;
	program.end = function->address + function->size;
	program.to_offset = file_offset - function->address;
	program.row = program.initial = (struct row){ .cfa_register = GPR_COUNT };
	program.remembered_count = program.rules_written = 0;

	bool understood = program.common && run(&program, program.common->instructions);

	program.initial = program.row;
	if (understood && run(&program, instructions))
		advance_to(&program, program.end);
	else if (program.address < program.end)
		table_builder_add(table, program.address + program.to_offset,
				  &(struct unwind_rule){ .kind = RULE_UNSUPPORTED });
	return program.rules_written == 1 && program.address == program.end;
}
