#include "lib/profile/quality.h"

#include <string.h>

enum flaw {
	FLAW_TRUNCATED = 1 << 0,
	FLAW_UNNAMED = 1 << 1,
	FLAW_LOST = 1 << 2,
	FLAW_UNNAMED_INTERPRETER = 1 << 3, /* none where script frames stand for it */
	HAS_SCRIPT = 1 << 4,
	FLAW_UNSAMPLED = 1 << 5,
};

static u8 frame_flaws(const struct profile *profile, u32 frame)
{
	const struct profile_function *function =
		profile_function(profile, profile_frame(profile, frame)->function);
	const struct profile_module *module = profile_module(profile, function->module);
	const char *name = profile_string(profile, function->name);

	if (kind_is_script(function->kind))
		return HAS_SCRIPT | (function->flags & FUNCTION_UNNAMED ? FLAW_UNNAMED : 0);
	/* Whatever names it has, those of the script are missing. */
	if (module->unknown_runtime || module->flags & MODULE_UNKNOWN_PYTHON)
		return FLAW_UNNAMED;
	if (module->flags & MODULE_INTERPRETER)
		return function->flags & FUNCTION_UNNAMED ? FLAW_UNNAMED_INTERPRETER : 0;
	if (function->kind != FUNCTION_MARKER)
		return function->flags & FUNCTION_UNNAMED ? FLAW_UNNAMED : 0;
	if (strcmp(name, MARKER_UNSAMPLED) == 0)
		return FLAW_TRUNCATED | FLAW_UNSAMPLED;
	if (strcmp(name, MARKER_TRUNCATED) == 0)
		return FLAW_TRUNCATED;
	return strcmp(name, MARKER_LOST) == 0 ? FLAW_LOST : 0;
}

struct profile_quality profile_quality(const struct profile *profile)
{
	AUTO_FREE u8 *flaws = xcalloc(profile->stacks.count, 1);
	struct profile_quality quality = {};

	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);

		flaws[id] = flaws[stack->parent] | frame_flaws(profile, stack->frame);
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		if (flaws[sample->stack] & FLAW_LOST) {
			quality.lost += sample->count;
			continue;
		}
		quality.delivered += sample->count;
		if (flaws[sample->stack] & FLAW_UNSAMPLED)
			quality.unsampled += sample->count;
		if (!(flaws[sample->stack] & FLAW_TRUNCATED))
			quality.whole += sample->count;
		if (!(flaws[sample->stack] & FLAW_UNNAMED) &&
		    (flaws[sample->stack] & HAS_SCRIPT ||
		     !(flaws[sample->stack] & FLAW_UNNAMED_INTERPRETER)))
			quality.named += sample->count;
	}
	return quality;
}
