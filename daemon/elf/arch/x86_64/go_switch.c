/*
 * Before Go 1.21, systemstack and asmcgocall leave a goroutine's stack without making a frame, so
 * the frame pointer skips their caller. Its address is on top of the stack that they have left.
 */
#include <string.h>

#include "daemon/elf/arch/arch.h"
#include "lib/base/cursor.h"

#define MAX_SWITCH_SIZE 1024
#define GPR_R14 14
#define CGOCALL_SAVED_AT 40

/* mov %rdx,%r14; mov sched.sp(%rdx),%rbx; mov %rbx,%rsp. Before Go 1.17 no register holds g. */
#define ENTERS_SYSTEM_STACK "\x49\x89\xd6\x48\x8b\x5a\x38\x48\x89\xdc"
/* mov m(%rax),%rbx; mov curg(%rbx),%rax, up to the offset of curg */
#define LOADS_GOROUTINE "\x48\x8b\x58\x30\x48\x8b\x83"
/* mov %rdi,48(%rsp); mov stack.hi(%rdi),%rdi; sub %rdx,%rdi; mov %rdi,40(%rsp) */
#define SAVES_DEPTH "\x48\x89\x7c\x24\x30\x48\x8b\x7f\x08\x48\x29\xd7\x48\x89\x7c\x24\x28"
/* mov %rdx,40(%rsp), where asmcgocall is on the system stack already */
#define SAVES_STACK_POINTER "\x48\x89\x54\x24\x28"

static bool comes_after(const u8 *code, size_t at, const char *idiom)
{
	size_t length = strlen(idiom);

	return at >= length && memcmp(code + at - length, idiom, length) == 0;
}

/* Sets the rule if the code before `at` has just saved the way back to the first stack. */
static void note_way_back(const u8 *code, size_t size, size_t at, struct unwind_rule *rule)
{
	struct unwind_rule found = arch_go_rule((struct go_frame){});

	found.cfa_offset = CGOCALL_SAVED_AT;
	if (comes_after(code, at, SAVES_DEPTH)) {
		found.kind = RULE_GO_CGOCALL;
	} else if (comes_after(code, at, SAVES_STACK_POINTER)) {
		found.kind = RULE_INDIRECT;
		found.cfa_addend = 1;
	} else if (comes_after(code, at, ENTERS_SYSTEM_STACK)) {
		const u8 *load =
			memmem(code + at, size - at, LOADS_GOROUTINE, strlen(LOADS_GOROUTINE));

		if (!load)
			return;

		struct cursor in = cursor_on(load, code + size - load);

		cursor_slice(&in, strlen(LOADS_GOROUTINE));
		found.kind = RULE_GO_SYSTEMSTACK;
		found.cfa_register = GPR_R14;
		found.cfa_offset = (s32)cursor_fixed(&in, 4);
		if (in.failed)
			return;
	} else {
		return;
	}
	*rule = found;
}

void arch_go_add_switch(const u8 *code, size_t size, u64 offset, struct table_builder *table)
{
	const struct unwind_rule unswitched = arch_go_rule((struct go_frame){});
	const struct unwind_rule lost = { .kind = RULE_UNSUPPORTED };
	bool is_reached_unswitched[MAX_SWITCH_SIZE] = { true };
	struct unwind_rule rule = lost;
	struct instruction next;
	size_t at = 0;

	for (size = MIN(size, MAX_SWITCH_SIZE); at < size; at += next.length) {
		struct frame_shape frame = frame_at_entry();

		if (!arch_run_instruction(code + at, size - at, &frame, &next))
			break;
		if (is_reached_unswitched[at] || next.flow == FLOW_RETURN)
			rule = unswitched;
		else if (rule.kind == RULE_UNSUPPORTED)
			note_way_back(code, size, at, &rule);
		table_builder_add(table, offset + at, &rule);

		if ((next.flow == FLOW_BRANCH || next.flow == FLOW_JUMP) &&
		    rule.kind == RULE_OFFSET && at + next.target < size)
			is_reached_unswitched[at + next.target] = true;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_BRANCH && next.flow != FLOW_CALL)
			rule = lost;
		else if (frame.height != FRAME_EMPTY) /* it switches: away, or by its way back */
			rule = rule.kind == RULE_OFFSET || rule.kind == RULE_UNSUPPORTED
				       ? lost
				       : unswitched;
	}
	table_builder_add(table, offset + at, &lost);
}

/* The length of the code here that makes the frame pointer the function's own, or 0. */
static size_t linking_size(const u8 *code, size_t size)
{
	if (size >= 3 && memcmp(code, "\x48\x89\xe5", 3) == 0) /* mov %rsp,%rbp */
		return 3;
	/* Before Go 1.21: mov %rbp,n(%rsp); lea n(%rsp),%rbp */
	if (size >= 10 && memcmp(code, "\x48\x89\x6c\x24", 4) == 0 &&
	    memcmp(code + 5, "\x48\x8d\x6c\x24", 4) == 0)
		return 10;
	return 0;
}

void arch_go_add_edges(const u8 *code, size_t size, u64 offset, u32 frame_size,
		       struct table_builder *table)
{
	struct unwind_rule linked = arch_go_rule((struct go_frame){ frame_size, true, false });
	struct unwind_rule unlinked = arch_go_rule((struct go_frame){});
	size_t head = linking_size(code, size);

	unlinked.cfa_offset += (s32)frame_size;
	if (head) {
		table_builder_add(table, offset, &unlinked);
		table_builder_add(table, offset + head, &linked);
	}
	/* Before Go 1.21: mov n(%rsp),%rbp; add $size,%rsp */
	if (size >= head + 9 && memcmp(code + size - 9, "\x48\x8b\x6c\x24", 4) == 0 &&
	    memcmp(code + size - 4, "\x48\x83\xc4", 3) == 0)
		table_builder_add(table, offset + size - 4, &unlinked);
}
