#include "daemon/pipeline/sweep/wait_places.h"

#include "lib/profile/library.h"

/* How many user functions, from the innermost, make a place. */
#define PLACE_DEPTH 10

u32 wait_place_hash(struct pool *places, const struct profile *profile, u32 stack)
{
	struct wait_place *place = pool_get(places, &stack);
	u32 hash = 0;

	if (place->hash)
		return place->hash;
	for (int depth = 0; stack && depth < PLACE_DEPTH;
	     stack = profile_stack(profile, stack)->parent) {
		const struct profile_function *function =
			profile_function(profile, stack_function(profile, stack));

		if (function->kind == FUNCTION_KERNEL || function->kind == FUNCTION_MARKER)
			continue;
		for (const char *at = profile_string(profile, function->name); *at; at++)
			hash = (u32)(hash * 16777619ULL) ^ (u8)*at;
		depth++;
	}
	return place->hash = hash ?: 1;
}

static enum name_hint find_hint(const struct profile *profile, u32 stack)
{
	struct hint_search search = {};

	for (; stack; stack = profile_stack(profile, stack)->parent) {
		u32 function = stack_function(profile, stack);

		/* An interpreter takes locks of its own for a queue or an event. */
		if (!(profile_module(profile, profile_function(profile, function)->module)->flags &
		      MODULE_INTERPRETER))
			hint_search_add(&search, name_hint(profile, function),
					!function_is_library(profile, function));
	}
	return search.hint;
}

/* There a thread waits when its work is done. */
static bool is_in_main_function(const struct profile *profile, u32 stack)
{
	u32 own = stack_without_library(profile, stack);

	return !stack_without_library(profile, profile_stack(profile, own)->parent) ||
	       name_hint(profile, stack_function(profile, own)) == HINT_LOOP;
}

enum wait_verdict wait_verdict_of(struct pool *places, const struct profile *profile,
				  const struct profile_sample *wait)
{
	enum wait_reason reason = sample_get(profile, wait, ATTR_REASON);
	enum wait_direction direction = sample_get(profile, wait, ATTR_DIRECTION);

	if (wait_is_never_for_work(profile, wait))
		return VERDICT_STUCK;
	if (reason == WAIT_UNKNOWN || reason == WAIT_DEVICE || direction == DIRECTION_ACCEPT ||
	    direction == DIRECTION_REQUEST)
		return VERDICT_IDLE;

	struct wait_place *place = pool_get(places, &wait->stack);

	if (!place->hint) {
		place->hint = find_hint(profile, wait->stack) + 1;
		place->is_in_main = is_in_main_function(profile, wait->stack);
	}

	enum name_hint hint = place->hint - 1;

	/* A shell waits for each of its commands at another place. */
	if (hint == HINT_IDLE || hint == HINT_FETCH ||
	    (reason == WAIT_CHILD && hint != HINT_WORK && hint != HINT_SERVER))
		return VERDICT_IDLE;
	if (direction == DIRECTION_REPLY || hint == HINT_LOCK || hint == HINT_SERVER ||
	    (hint == HINT_PUT && reason != WAIT_SLEEP))
		return VERDICT_STUCK;
	return place->is_in_main ? VERDICT_IDLE : VERDICT_STUCK_IF_NEW;
}
