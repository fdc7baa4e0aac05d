#include "daemon/elf/unwind/expression.h"

#include <dwarf.h>

#include "bpf/shared/arch.h"

#define MAX_DEPTH 8
#define MAX_SIZE 64

struct machine {
	struct term stack[MAX_DEPTH];
	size_t depth;
	u64 pc;
	bool *used_pc;
};

static struct term make_term(int base, u64 offset)
{
	return (struct term){ .base = base, .index = TERM_NONE, .offset = offset };
}

static bool is_constant(const struct term *term)
{
	return term->base == TERM_NONE && term->index == TERM_NONE && !term->indirect;
}

static bool push(struct machine *machine, struct term term)
{
	if (machine->depth == MAX_DEPTH)
		return false;
	machine->stack[machine->depth++] = term;
	return true;
}

static bool push_register(struct machine *machine, u64 reg, u64 offset)
{
	if (reg == ARCH_PC_COLUMN) {
		*machine->used_pc = true;
		return push(machine, make_term(TERM_NONE, machine->pc + offset));
	}
	return reg < GPR_COUNT && push(machine, make_term((int)reg, offset));
}

static bool add(struct term *sum, struct term other)
{
	if (is_constant(sum)) {
		struct term constant = *sum;

		*sum = other;
		other = constant;
	}
	if (is_constant(&other)) {
		*(sum->indirect ? &sum->addend : &sum->offset) += other.offset;
		return true;
	}
	if (sum->indirect || other.indirect ||
	    (sum->base != TERM_NONE && other.base != TERM_NONE) ||
	    (sum->index != TERM_NONE && other.index != TERM_NONE))
		return false;
	if (other.base != TERM_NONE)
		sum->base = other.base;
	if (other.index != TERM_NONE) {
		sum->index = other.index;
		sum->scale = other.scale;
	}
	sum->offset += other.offset;
	return true;
}

static bool multiply(struct term *term, u64 factor)
{
	if (term->indirect || term->index != TERM_NONE || term->base == TERM_CFA)
		return false;
	*term = (struct term){
		.base = TERM_NONE,
		.index = term->base,
		.scale = factor,
		.offset = term->offset * factor,
	};
	return true;
}

static bool combine(struct machine *machine, u8 operation)
{
	if (machine->depth < 2)
		return false;

	struct term right = machine->stack[--machine->depth];
	struct term *left = &machine->stack[machine->depth - 1];

	if (operation == DW_OP_plus)
		return add(left, right);
	if (!is_constant(&right))
		return false;

	switch (operation) {
	case DW_OP_minus:
		return add(left, make_term(TERM_NONE, -right.offset));
	case DW_OP_mul:
		return multiply(left, right.offset);
	case DW_OP_shl:
		return right.offset < 64 && multiply(left, 1ULL << right.offset);
	case DW_OP_and:
		left->offset &= right.offset;
		return is_constant(left);
	case DW_OP_ge:
		left->offset = (s64)left->offset >= (s64)right.offset;
		return is_constant(left);
	default:
		return false;
	}
}

static u64 read_constant(struct cursor *in, u8 operation)
{
	if (operation >= DW_OP_constu)
		return cursor_leb128(in, operation == DW_OP_consts);

	unsigned int size = 1U << (operation - DW_OP_const1u) / 2;
	u64 value = cursor_fixed(in, size), sign = 1ULL << (size * 8 - 1);

	return (operation - DW_OP_const1u) % 2 ? (value ^ sign) - sign : value;
}

static bool run_operation(struct machine *machine, struct cursor *in)
{
	struct term *top = machine->depth ? &machine->stack[machine->depth - 1] : NULL;
	u8 operation = cursor_byte(in);

	switch (operation) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, make_term(TERM_NONE, operation - DW_OP_lit0));
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, make_term(TERM_NONE, read_constant(in, operation)));
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, operation - DW_OP_breg0, cursor_leb128(in, true));
	case DW_OP_plus_uconst:
		return top && add(top, make_term(TERM_NONE, cursor_varint(in)));
	case DW_OP_deref:
		if (!top || top->indirect)
			return false;
		top->indirect = true;
		return true;
	case DW_OP_drop:
		return top && machine->depth--;
	case DW_OP_nop:
		return true;
	default:
		return combine(machine, operation);
	}
}

bool expression_reduce(struct cursor expression, u64 pc, bool starts_with_cfa, struct term *result,
		       bool *used_pc)
{
	struct machine machine = { .pc = pc, .used_pc = used_pc };

	if (cursor_left(&expression) > MAX_SIZE)
		return false;
	if (starts_with_cfa)
		push(&machine, make_term(TERM_CFA, 0));
	while (cursor_left(&expression))
		if (!run_operation(&machine, &expression))
			return false;
	if (expression.failed || !machine.depth)
		return false;
	*result = machine.stack[machine.depth - 1];
	return true;
}
