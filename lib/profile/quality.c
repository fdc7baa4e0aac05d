#include "lib/profile/quality.h"

#include <string.h>

#include "lib/profile/library.h"

enum flaw {
	FLAW_TRUNCATED = 1 << 0,
	FLAW_UNNAMED = 1 << 1,
	FLAW_LOST = 1 << 2,
	FLAW_UNNAMED_INTERPRETER = 1 << 3, /* none where script frames stand for it */
	HAS_SCRIPT = 1 << 4,
	FLAW_UNSAMPLED = 1 << 5,
	FLAW_UNREAD_RUNTIME = 1 << 6,
	ENDS_UNNAMED = 1 << 7, /* unlike the others, a callee can undo it */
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
		return FLAW_UNNAMED | FLAW_UNREAD_RUNTIME;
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

/* Whether a function is user code that a view shows, which an interpreter under a script is not. */
static bool is_shown_user_code(const struct profile *profile,
			       const struct profile_function *function, bool is_under_script)
{
	return function->kind != FUNCTION_KERNEL && function->kind != FUNCTION_MARKER &&
	       (!is_under_script || kind_is_script(function->kind) ||
		!(profile_module(profile, function->module)->flags & MODULE_INTERPRETER));
}

struct profile_quality profile_quality(const struct profile *profile)
{
	AUTO_FREE u8 *flaws = xcalloc(profile->stacks.count, 1);
	struct profile_quality quality = {};

	for (u32 id = 1; id < profile->stacks.count; id++) {
		const struct profile_stack *stack = profile_stack(profile, id);
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, id));

		flaws[id] = flaws[stack->parent] | frame_flaws(profile, stack->frame);
		if (is_shown_user_code(profile, function, flaws[id] & HAS_SCRIPT))
			flaws[id] = (flaws[id] & ~ENDS_UNNAMED) |
				    (function->flags & FUNCTION_UNNAMED ? ENDS_UNNAMED : 0);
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
		if (!(flaws[sample->stack] & (ENDS_UNNAMED | FLAW_UNREAD_RUNTIME)))
			quality.self_named += sample->count;
	}
	return quality;
}

/* Modules, or 0 where the function has a name. */
struct unnamed_ends {
	u32 innermost, innermost_own;
	bool has_script;
};

struct unnamed_samples *profile_unnamed_by_module(const struct profile *profile)
{
	struct unnamed_samples *samples = xcalloc(profile->modules.count, sizeof(*samples));
	AUTO_FREE struct unnamed_ends *ends = xcalloc(profile->stacks.count, sizeof(*ends));
	AUTO_FREE bool *is_own = xcalloc(profile->functions.count, sizeof(bool));

	for (u32 id = 1; id < profile->functions.count; id++)
		is_own[id] = !function_is_library(profile, id);
	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 function_id = stack_function(profile, id);
		const struct profile_function *function = profile_function(profile, function_id);

		ends[id] = ends[profile_stack(profile, id)->parent];
		ends[id].has_script |= kind_is_script(function->kind);
		if (!is_shown_user_code(profile, function, ends[id].has_script))
			continue;
		ends[id].innermost = function->flags & FUNCTION_UNNAMED ? function->module : 0;
		if (is_own[function_id])
			ends[id].innermost_own = ends[id].innermost;
	}
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];
		struct unnamed_ends end = ends[sample->stack];

		samples[end.innermost].all += sample->count;
		if (end.innermost_own != end.innermost)
			samples[end.innermost_own].all += sample->count;
		if (!end.innermost)
			samples[end.innermost_own].in_named_library += sample->count;
	}
	samples[0] = (struct unnamed_samples){};
	return samples;
}
