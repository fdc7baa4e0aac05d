#include "daemon/pipeline/symbols/evaluators.h"

#include <string.h>

#include "daemon/pipeline/copy_walk.h"
#include "daemon/runtimes/table.h"
#include "lib/base/text.h"

struct calls {
	u16 frames[WALK_MAX_FRAMES]; /* the innermost first */
	size_t count;
	const struct unwind_rule *rule; /* of the outermost */
};

/*
 * In a stripped file the evaluator's cold part has no name, but it has the evaluator's unwind rule.
 * `cold_rule` is that, or NULL to go by names alone.
 */
static void find_calls(struct calls *calls, const struct modules *modules,
		       const struct raw_stack *stack, const struct unwind_rule *cold_rule)
{
	const char *evaluator = runtime_with_id(stack->runtime.walker)->evaluator;

	calls->count = 0;
	for (size_t i = 0; i < MIN(stack->count, WALK_MAX_FRAMES); i++) {
		const struct module *module = modules_find(modules, frame_file(stack->frames[i]));
		u64 offset = frame_offset(stack->frames[i]), address;

		if (!module || module->binary->runtime.id != stack->runtime.walker ||
		    !binary_address(module->binary, offset, &address))
			continue;

		const struct symbol_table *symbols = &module->binary->symbols;
		const struct symbol *symbol = symbol_table_find(symbols, address);
		const char *name = symbol ? symbol_name(symbols, symbol) : NULL;

		if (name ? text_starts_with(name, evaluator)
			 : cold_rule && stored_table_rule(&module->table, offset) == cold_rule) {
			calls->frames[calls->count++] = i;
			calls->rule = stored_table_rule(&module->table, offset);
		}
	}
}

void tie_to_evaluators(struct runtime_frames *frames, const struct modules *modules,
		       const struct raw_stack *stack)
{
	size_t count = frames->of_stack.count;
	bool is_whole = stack->end == WALK_WHOLE;
	struct calls calls = { .count = 0 };

	find_calls(&calls, modules, stack, NULL);
	if (is_whole && calls.count < count)
		find_calls(&calls, modules, stack, calls.rule);
	if (is_whole && calls.count < count) {
		frames->of_stack.count = 0;
		return;
	}

	/* The innermost call may be about to enter its frame, or have left it. */
	size_t next = is_whole && calls.count == count + 1;

	for (size_t i = count; i--; next++)
		frames->of_stack.items[i].anchor =
			next < calls.count ? calls.frames[next] : stack->count;
}
