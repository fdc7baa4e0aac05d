/*
 * Places Ruby's frames among the native ones. They point to nothing on the C stack, but each run of
 * them has a call of the evaluator, in the same order.
 */
#include <string.h>

#include "daemon/runtimes/ruby/ruby.h"

enum native_code {
	CODE_ELSEWHERE,
	CODE_IN_RUBY,
	CODE_IN_EVALUATOR,
};

/* Frames have their numbers, which count from the innermost. */
struct natives {
	u8 places[WALK_MAX_FRAMES]; /* enum native_code */
	u16 evaluators[WALK_MAX_FRAMES];
	u32 evaluator_count;
	u32 entry; /* the outermost frame in Ruby */
};

static enum native_code place_of(const struct profile *profile, u32 frame)
{
	const struct profile_function *function =
		profile_function(profile, profile_frame(profile, frame)->function);
	const char *name = profile_string(profile, function->name);

	if (!(profile_module(profile, function->module)->flags & MODULE_INTERPRETER))
		return CODE_ELSEWHERE;
	/* Only some builds give it the prefix, and a debug file has it without. */
	return strcmp(name, RUBY_EVALUATOR) == 0 || strcmp(name, "vm_exec") == 0 ? CODE_IN_EVALUATOR
										 : CODE_IN_RUBY;
}

static void list_natives(struct natives *natives, const struct profile *profile, const u32 *frames,
			 u32 count)
{
	natives->evaluator_count = 0;
	natives->entry = count;
	for (u32 i = 0; i < count; i++) {
		natives->places[i] = place_of(profile, frames[i]);
		if (natives->places[i] != CODE_ELSEWHERE)
			natives->entry = i;
		if (natives->places[i] == CODE_IN_EVALUATOR)
			natives->evaluators[natives->evaluator_count++] = i;
	}
}

/* Where the first library below a frame calls Ruby again, short of the next evaluator. */
static u32 find_callback(const struct natives *natives, u32 from, u32 count)
{
	for (u32 i = MIN(from, count); i > 1 && natives->places[i - 1] != CODE_IN_EVALUATOR; i--)
		if (natives->places[i - 1] == CODE_ELSEWHERE &&
		    natives->places[i - 2] != CODE_ELSEWHERE)
			return i - 1;
	return from;
}

static bool is_anchor(u64 word, enum ruby_anchor anchor)
{
	return word == WORD(WORD_ANCHOR, anchor);
}

void ruby_find_anchors(const struct profile *profile, const struct raw_stack *stack,
		       const u32 *frames, u64 *words)
{
	bool is_cut = stack->runtime.flags & RUNTIME_TOO_DEEP;
	struct natives natives = { .entry = 0 };
	u32 left = is_cut, anchor = stack->count;

	list_natives(&natives, profile, frames, stack->count);
	/*
	 * The innermost run may lack its call, or the innermost call its run. So they are paired
	 * from the outermost, if both stacks reach that far.
	 */
	for (size_t i = 0; i < stack->runtime.words; i++)
		left += is_anchor(words[i], RUBY_AT_EVALUATOR);
	if (stack->end == WALK_WHOLE && !is_cut)
		left = natives.evaluator_count;
	for (size_t i = stack->runtime.words; i--;) {
		if (WORD_KIND(words[i]) != WORD_ANCHOR)
			continue;
		if (is_anchor(words[i], RUBY_AT_CALLBACK))
			anchor = find_callback(&natives, anchor, stack->count);
		else if (!is_anchor(words[i], RUBY_AT_EVALUATOR) && !is_cut)
			anchor = stack->end == WALK_WHOLE ? natives.entry : stack->count;
		else if (!left)
			anchor = 0;
		else if (--left < natives.evaluator_count)
			anchor = natives.evaluators[left];
		/* A thread that does not run Ruby code has no frames to miss. */
		if (is_anchor(words[i], RUBY_UNREAD) && i && !natives.evaluator_count)
			words[i - 1] = WORD(WORD_ANCHOR, RUBY_AT_ENTRY);
		words[i] = WORD(WORD_ANCHOR, anchor);
	}
}
