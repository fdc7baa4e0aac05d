#include "daemon/sessions/calls/entry.h"

#include "daemon/elf/arch/arch.h"

/* In instructions. The slow path saves and restores every argument register. */
#define MAX_STACK_CHECK 16
#define MAX_SLOW_PATH 160

/*
 * A Go function begins by comparing the stack pointer with a limit. Its slow path calls
 * runtime.morestack(), which grows the stack or preempts the goroutine, and jumps back to the
 * start.
 */
struct stack_check {
	s64 end;	      /* past its last branch; 0 if there is no check */
	s64 slow_path, retry; /* where that begins, and its jump */
};

static bool decode(const struct buffer *code, s64 at, struct instruction *instruction)
{
	return at >= 0 && (u64)at < code->size &&
	       arch_run_instruction(code->data + at, code->size - at, NULL, instruction);
}

/* The jump to the start that straight code with one call leads to; or 0. */
static s64 find_retry(const struct buffer *code, s64 at)
{
	struct instruction instruction;
	int calls = 0;

	for (int i = 0; i < MAX_SLOW_PATH && decode(code, at, &instruction); i++) {
		if (instruction.flow == FLOW_JUMP && instruction.target == -at && calls == 1)
			return at;
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CALL)
			break;
		calls += instruction.flow == FLOW_CALL;
		at += instruction.length;
	}
	return 0;
}

/* The check for a large frame has two branches. */
static struct stack_check find_stack_check(const struct buffer *code)
{
	struct stack_check check = {};
	struct instruction instruction;

	for (s64 at = 0, i = 0; i < MAX_STACK_CHECK && decode(code, at, &instruction);
	     at += instruction.length, i++) {
		if (instruction.flow == FLOW_NEXT)
			continue;

		s64 target = at + instruction.target;
		s64 retry = instruction.flow == FLOW_BRANCH ? find_retry(code, target) : 0;

		if (!retry || (check.retry && retry != check.retry))
			break;
		check = (struct stack_check){ at + instruction.length, target, retry };
	}
	return check;
}

static bool is_on_slow_path(const struct stack_check *check, s64 at)
{
	return check->end && at >= check->slow_path && at <= check->retry;
}

bool entry_find(const struct buffer *code, bool is_go, u64 *offset)
{
	struct stack_check check = is_go ? find_stack_check(code) : (struct stack_check){};
	struct instruction instruction;

	for (s64 at = check.end; decode(code, at, &instruction); at += instruction.length) {
		s64 target = at + instruction.target;

		if (!instruction.has_target || instruction.flow == FLOW_CALL ||
		    is_on_slow_path(&check, at))
			continue;
		if ((target >= 0 && target <= check.end) || is_on_slow_path(&check, target))
			return false;
	}
	*offset = check.end;
	return true;
}

s64 entry_wrapped(const struct buffer *code)
{
	struct stack_check check = find_stack_check(code);
	struct instruction instruction;
	s64 wrapped = 0;

	for (s64 at = 0; decode(code, at, &instruction); at += instruction.length) {
		s64 target = at + instruction.target;
		bool leaves = instruction.has_target && (target < 0 || (u64)target >= code->size);

		if (is_on_slow_path(&check, at) || (!leaves && instruction.flow != FLOW_CALL))
			continue;
		if (wrapped || !leaves)
			return 0;
		wrapped = target;
	}
	return wrapped;
}
