/*
 * Pairs the runs of PHP frames with the calls of execute_ex(), from the outermost on. The innermost
 * pair may lack either half, since a frame is linked in before that call and unlinked within it.
 */
#include <string.h>

#include "daemon/runtimes/php/php.h"

enum role {
	ROLE_FOREIGN,
	ROLE_OTHER, /* any other function of the interpreter */
	ROLE_CALLER,
	ROLE_EVALUATOR,
};

static enum role role_of(const struct profile *profile, u32 frame)
{
	const struct profile_function *function =
		profile_function(profile, profile_frame(profile, frame)->function);
	const char *name = profile_string(profile, function->name);

	if (!(profile_module(profile, function->module)->flags & MODULE_INTERPRETER))
		return ROLE_FOREIGN;
	if (strcmp(name, PHP_EVALUATOR_NAME) == 0 || strcmp(name, PHP_EVALUATOR_NAME ".cold") == 0)
		return ROLE_EVALUATOR;
	return strcmp(name, PHP_CALLER_NAME) == 0 ? ROLE_CALLER : ROLE_OTHER;
}

/* The next frame inwards from `from` with a role, though not past an evaluator; or else `from`. */
static size_t next_with_role(const u8 *roles, size_t from, enum role role)
{
	for (size_t i = from; i--;) {
		if (roles[i] == role)
			return i;
		if (roles[i] == ROLE_EVALUATOR)
			break;
	}
	return from;
}

static size_t next_evaluator(const u8 *roles, size_t from)
{
	size_t next = next_with_role(roles, from, ROLE_EVALUATOR);

	if (next != from)
		return next;
	/* It is yet to be called, or is in a cold part without a symbol. */
	for (next = 0; next < from && roles[next] == ROLE_FOREIGN;)
		next++;
	return next;
}

void php_find_anchors(const struct profile *profile, const struct raw_stack *stack,
		      const u32 *frames, u64 *words)
{
	u8 roles[WALK_MAX_FRAMES] = {};
	bool has_both_starts = stack->end == WALK_WHOLE;
	size_t count = 0, frame = stack->count;
	int spare_evaluators = 0;

	for (size_t i = 0; i < stack->count; i++) {
		roles[i] = role_of(profile, frames[i]);
		spare_evaluators += roles[i] == ROLE_EVALUATOR;
	}
	/* The runs outside a fiber keep anchors that lie past the last frame. */
	for (; count < stack->runtime.words && words[count] != WORD(WORD_ANCHOR, PHP_RUN_FIBER);
	     count++) {
		bool is_cut = words[count] == WORD(WORD_ANCHOR, PHP_RUN_CUT);

		spare_evaluators -= is_cut || words[count] == WORD(WORD_ANCHOR, PHP_RUN_EVALUATED);
		has_both_starts &= !is_cut;
	}
	/* Without the start of either stack, only their innermost ends can be paired. */
	if (has_both_starts)
		spare_evaluators = 0;
	for (; spare_evaluators > 0; spare_evaluators--)
		frame = next_evaluator(roles, frame);
	while (count--) {
		if (WORD_KIND(words[count]) != WORD_ANCHOR)
			continue;
		if (spare_evaluators < 0)
			spare_evaluators += WORD_VALUE(words[count]) != PHP_RUN_CALLED;
		else if (WORD_VALUE(words[count]) == PHP_RUN_CALLED)
			frame = next_with_role(roles, frame, ROLE_CALLER);
		else
			frame = next_evaluator(roles, frame);
		words[count] = WORD(WORD_ANCHOR, frame);
	}
}
