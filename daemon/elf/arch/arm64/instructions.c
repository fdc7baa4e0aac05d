/*
 * A64 instructions, decoded only as far as a frame depends on them: where they go next, what they
 * add to a register or move to and from the stack, and which general register they overwrite.
 */
#include "daemon/elf/arch/arch.h"
#include "lib/elf/arch/arm64/encoding.h"

#define SYSCALL_REGISTER 8
#define SYSCALL_CLONE 220
#define SYSCALL_CLONE3 435

/* Number 31 is the stack pointer in some fields, and in the others reads as zero. */
static int register_or_sp(u32 word, int lowest)
{
	return (int)field(word, lowest, 5);
}

static int register_or_zero(u32 word, int lowest)
{
	return field(word, lowest, 5) == GPR_SP ? NO_REGISTER : register_or_sp(word, lowest);
}

static void forget_result(struct frame_shape *frame, u32 word)
{
	frame_assign(frame, register_or_zero(word, 0), FRAME_UNKNOWN);
}

/* add or sub, in a form that can name the stack pointer. `amount` is NULL if it is not known. */
static void add_or_subtract(struct frame_shape *frame, u32 word, const s64 *amount)
{
	bool is_wide = field(word, 31, 1), subtracts = field(word, 30, 1);
	bool sets_flags = field(word, 29, 1);
	s32 height = frame_register_height(frame, register_or_sp(word, 5));

	frame_assign(frame, sets_flags ? register_or_zero(word, 0) : register_or_sp(word, 0),
		     is_wide && amount ? height_raised(height, subtracts ? *amount : -*amount)
				       : FRAME_UNKNOWN);
}

static void run_with_immediate(struct frame_shape *frame, u32 word)
{
	int to = register_or_zero(word, 0);

	if (matches(word, 0x1f800000, 0x11000000)) {
		add_or_subtract(frame, word,
				&(s64){ field(word, 10, 12) << 12 * field(word, 22, 1) });
	} else if (matches(word, 0x1f800000, 0x12000000) && field(word, 29, 2) != 3) {
		/* and, orr and eor, as when the stack is realigned */
		frame_assign(frame, register_or_sp(word, 0), FRAME_UNKNOWN);
	} else {
		forget_result(frame, word);
	}
	/* movz: the size of a large frame, or the number of a system call */
	if (matches(word, 0x7fe00000, 0x52800000) && to >= SYSCALL_REGISTER && to <= 17) {
		frame->constant = field(word, 5, 16);
		frame->constant_register = to;
	}
}

static void run_with_registers(struct frame_shape *frame, u32 word)
{
	int second = register_or_zero(word, 16);

	if (matches(word, 0x1fe00000, 0x0b200000)) {
		/* With the second register extended; 0x18 leaves it as it is. */
		bool is_known = frame->constant && second == frame->constant_register &&
				field(word, 10, 6) == 0x18;

		add_or_subtract(frame, word, is_known ? &(s64){ frame->constant } : NULL);
	} else if (matches(word, 0xffe0ffe0, 0xaa0003e0)) {
		/* mov */
		frame_assign(frame, register_or_zero(word, 0),
			     frame_register_height(frame, second));
	} else if (!matches(word, 0x1fe00000, 0x1a400000)) {
		/* ccmp and ccmn have flags where all the others have their result. */
		forget_result(frame, word);
	}
}

struct transfer {
	int registers[2]; /* NO_REGISTER for none, and for a vector */
	s64 size;	  /* of each */
	s64 offset;	  /* of the address, from the base register */
	s64 advance;	  /* of the base register */
	bool loads;
};

static void run_transfer(struct frame_shape *frame, int base, const struct transfer *transfer)
{
	s32 height = frame_register_height(frame, base);

	if (transfer->advance)
		frame_assign(frame, base, height_raised(height, -transfer->advance));
	for (int i = 0; i < 2; i++) {
		s32 at = transfer->size == 8 ? height_raised(height, -transfer->offset - i * 8L)
					     : FRAME_UNKNOWN;

		if (transfer->loads)
			frame_load(frame, transfer->registers[i], at);
		else
			frame_store(frame, transfer->registers[i], at);
	}
}

/* Two bits tell how an offset is used: 1 adds it to the base afterwards, and 3 beforehand. */
static void set_offset(struct transfer *transfer, s64 offset, u32 indexing)
{
	transfer->offset = indexing == 1 ? 0 : offset;
	transfer->advance = indexing & 1 ? offset : 0;
}

static void run_pair(struct frame_shape *frame, u32 word)
{
	bool is_vector = field(word, 26, 1);
	struct transfer transfer = {
		.registers = { is_vector ? NO_REGISTER : register_or_zero(word, 0),
			       is_vector ? NO_REGISTER : register_or_zero(word, 10) },
		.size = 4 << (is_vector ? field(word, 30, 2) : field(word, 31, 1)),
		.loads = field(word, 22, 1),
	};

	set_offset(&transfer, signed_field(word, 15, 7) * transfer.size, field(word, 23, 2));
	run_transfer(frame, register_or_sp(word, 5), &transfer);
}

static void run_single(struct frame_shape *frame, u32 word)
{
	bool is_vector = field(word, 26, 1), is_prefetch = matches(word, 0xc4c00000, 0xc0800000);
	struct transfer transfer = {
		.registers = { is_vector || is_prefetch ? NO_REGISTER : register_or_zero(word, 0),
			       NO_REGISTER },
		.size = 1 << field(word, 30, 2),
		.loads = field(word, 22, 2),
	};

	if (field(word, 24, 1)) {
		transfer.offset = field(word, 10, 12) * transfer.size;
	} else if (!field(word, 21, 1)) {
		set_offset(&transfer, signed_field(word, 12, 9), field(word, 10, 2));
	} else {
		/* The offset is in a register; or it is an atomic operation, which gives a value.
		 */
		transfer.size = 0;
		transfer.loads |= field(word, 10, 2) != 2;
	}
	run_transfer(frame, register_or_sp(word, 5), &transfer);
}

/* ld1 to ld4 and st1 to st4 that move their base: OpenSSL saves vector registers so. */
static void run_vector_list(struct frame_shape *frame, u32 word)
{
	static const u8 counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	int base = register_or_sp(word, 5);
	s64 size = (s64)counts[field(word, 12, 4)] * (field(word, 30, 1) ? 16 : 8);
	bool is_known = !field(word, 24, 1) && register_or_zero(word, 16) == NO_REGISTER;

	frame_assign(frame, base,
		     is_known ? height_raised(frame_register_height(frame, base), -size)
			      : FRAME_UNKNOWN);
}

static void run_load_or_store(struct frame_shape *frame, u32 word)
{
	if (matches(word, 0x38000000, 0x28000000)) {
		run_pair(frame, word);
	} else if (matches(word, 0x38000000, 0x38000000)) {
		run_single(frame, word);
	} else if (matches(word, 0xbe800000, 0x0c800000)) {
		run_vector_list(frame, word);
	} else if (matches(word, 0x3f000000, 0x08000000)) {
		/* Exclusive and ordered ones: a status or an old value, and what is loaded. */
		frame_assign(frame, register_or_zero(word, 16), FRAME_UNKNOWN);
		if (field(word, 22, 1)) {
			forget_result(frame, word);
			frame_assign(frame, register_or_zero(word, 10), FRAME_UNKNOWN);
		}
	} else if (matches(word, 0x3f000000, 0x18000000) && field(word, 30, 2) != 3) {
		forget_result(frame, word); /* a literal */
	}
}

/* Of the floating-point and vector instructions, those that write a general register. */
static bool leaves_vector_unit(u32 word)
{
	/* fcvt and fmov, but not those that go the other way; then smov and umov */
	if (matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000))
		return !(1U << field(word, 16, 3) & (1U << 2 | 1U << 3 | 1U << 7));
	return matches(word, 0xbfe0ec00, 0x0e002c00);
}

static void run_system(struct frame_shape *frame, u32 word)
{
	if (matches(word, 0xffe00000, 0xd5200000)) /* mrs */
		forget_result(frame, word);
	if (word == SVC_0 && frame->constant_register == SYSCALL_REGISTER)
		frame->may_be_new =
			frame->constant == SYSCALL_CLONE || frame->constant == SYSCALL_CLONE3;
}

static void apply(struct frame_shape *frame, u32 word, enum flow flow)
{
	if (frame->kind != RULE_OFFSET)
		return;
	/* Most instructions name their result there. To forget too much costs little. */
	if (flow != FLOW_NEXT || register_or_sp(word, 0) == frame->constant_register)
		frame->constant = frame->constant_register = 0;

	if (flow == FLOW_CALL) {
		frame_call(frame);
		frame_assign(frame, GPR_LINK, FRAME_UNKNOWN);
	} else if (matches(word, 0x1c000000, 0x10000000)) {
		run_with_immediate(frame, word);
	} else if (matches(word, 0x1c000000, 0x14000000)) {
		run_system(frame, word);
	} else if (matches(word, 0x0a000000, 0x08000000)) {
		run_load_or_store(frame, word);
	} else if (matches(word, 0x0e000000, 0x0a000000)) {
		run_with_registers(frame, word);
	} else if (matches(word, 0xffa0f000, 0x04205000)) {
		frame_assign(frame, register_or_sp(word, 0), FRAME_UNKNOWN); /* addvl and addpl */
	} else if (leaves_vector_unit(word)) {
		forget_result(frame, word);
	}
	/* Only the child of a clone pops what it has not pushed. */
	if (frame->may_be_new && frame->height != FRAME_UNKNOWN && frame->height < FRAME_EMPTY)
		*frame = (struct frame_shape){ .kind = RULE_OUTERMOST };
}

static struct instruction relative(enum flow flow, s64 instructions)
{
	return (struct instruction){ .flow = flow,
				     .has_target = true,
				     .target = instructions * INSTRUCTION_SIZE };
}

static struct instruction flow_of(u32 word)
{
	/* By the bits that tell br, blr and ret apart, with and without authentication. */
	static const enum flow by_register[] = { FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN,
						 FLOW_STOP };

	if (matches(word, 0x7c000000, 0x14000000))
		return relative(field(word, 31, 1) ? FLOW_CALL : FLOW_JUMP,
				signed_field(word, 0, 26));
	if (matches(word, 0xff000000, 0x54000000) || matches(word, 0x7e000000, 0x34000000))
		return relative(FLOW_BRANCH, signed_field(word, 5, 19)); /* b.cond, cbz, cbnz */
	if (matches(word, 0x7e000000, 0x36000000))
		return relative(FLOW_BRANCH, signed_field(word, 5, 14)); /* tbz, tbnz */
	if (matches(word, 0xfe9f0000, 0xd61f0000))
		return (struct instruction){ .flow = by_register[field(word, 21, 2)] };
	/* udf, brk and hlt */
	if (!field(word, 16, 16) || (matches(word, 0xff000003, 0xd4000000)))
		return (struct instruction){ .flow = FLOW_STOP };
	return (struct instruction){ .flow = FLOW_NEXT };
}

bool arch_run_instruction(const u8 *code, size_t size, struct frame_shape *frame,
			  struct instruction *instruction)
{
	u32 word = word_at(code, size, 0), group = field(word, 25, 4);

	/* No instruction has these groups, so they are data. */
	if (size < INSTRUCTION_SIZE || group == 1 || group == 3)
		return false;
	*instruction = flow_of(word);
	instruction->length = INSTRUCTION_SIZE;
	instruction->is_padding = word == NOP || !word;
	instruction->starts_function = word == BTI_C || word == PACIASP || word == PACIBSP;
	if (frame)
		apply(frame, word, instruction->flow);
	return true;
}

bool arch_frame_fits_call(const struct frame_shape *frame)
{
	return frame->kind != RULE_OFFSET ||
	       (frame->saved[SLOT_RETURN] && frame->height % FRAME_CALL_ALIGNMENT == 0);
}
