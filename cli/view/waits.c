#include "cli/view/waits.h"

#include <math.h>

#include "cli/view/names.h"
#include "lib/profile/references.h"

enum thread_state stack_state(const struct profile *profile, u32 stack)
{
	u32 function = stack_function(profile, stack);

	if (function_is_marker(profile, function, MARKER_BLOCKED))
		return STATE_BLOCKED;
	if (function_is_marker(profile, function, MARKER_UNKNOWN_STATE))
		return STATE_UNKNOWN;
	return function_is_marker(profile, function, MARKER_RUNNABLE) ? STATE_RUNNABLE
								      : STATE_RUNNING;
}

void waits_from_markers(struct profile *profile)
{
	if (profile_is_wall(profile) || profile->start_ns)
		return;
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];

		sample_set(profile, sample, ATTR_STATE, stack_state(profile, sample->stack));
		if (sample_state(profile, sample) != STATE_RUNNING)
			profile->value_type = VALUE_WALL;
	}
	/* Lost time has no marker of its state. */
	for (size_t i = 0; i < profile->samples.count && profile_is_wall(profile); i++)
		if (function_is_marker(profile,
				       stack_function(profile, profile->samples.items[i].stack),
				       MARKER_LOST))
			sample_set(profile, &profile->samples.items[i], ATTR_STATE, STATE_UNKNOWN);
}

u32 *stack_owners(const struct profile *profile)
{
	AUTO_FREE u32 *last_user = xcalloc(profile->stacks.count, sizeof(u32));
	u32 *owners = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 kind = profile_function(profile, stack_function(profile, id))->kind;
		u32 parent = profile_stack(profile, id)->parent;

		last_user[id] =
			kind == FUNCTION_KERNEL || kind == FUNCTION_MARKER ? last_user[parent] : id;
		owners[id] = id;
		if (stack_state(profile, id) != STATE_RUNNING && parent)
			owners[id] = last_user[id] ?: parent;
	}
	return owners;
}

void end_waits_at_callers(struct profile *profile)
{
	AUTO_FREE u32 *ends = stack_owners(profile);
	AUTO_FREE u32 *last_script = xcalloc(profile->stacks.count, sizeof(u32));

	for (u32 id = 1; id < profile->stacks.count; id++) {
		u32 kind = profile_function(profile, stack_function(profile, id))->kind;

		last_script[id] =
			kind_is_script(kind) ? id : last_script[profile_stack(profile, id)->parent];
		if (last_script[id] && stack_state(profile, id) != STATE_RUNNING)
			ends[id] = last_script[id];
	}
	samples_replace_stacks(profile, ends);
}

void split_add(struct wall_split *split, const struct profile *profile,
	       const struct profile_sample *sample)
{
	weight_add(&split->states[sample_state(profile, sample)], sample_weight(sample));
	if (sample_state(profile, sample) == STATE_BLOCKED)
		weight_add(&split->reasons[sample_get(profile, sample, ATTR_REASON)],
			   sample_weight(sample));
}

int split_main_reason(const struct view *view, const struct wall_split *split)
{
	int most = WAIT_OTHER;

	if (!view->profile->start_ns || weight_is_zero(split->states[STATE_BLOCKED]))
		return -1;
	for (int i = 0; i < WAIT_REASONS; i++)
		if (view_cost(view, split->reasons[i]) > view_cost(view, split->reasons[most]))
			most = i;
	return most;
}

bool split_shows(const struct view *view, const struct wall_split *split, u32 state)
{
	return state_selected(view->options, state) &&
	       (state != STATE_UNKNOWN || view->options->states ||
		!weight_is_zero(split->states[state]));
}

double split_figure(const struct view *view, const struct wall_split *split, u32 state)
{
	if (!profile_is_wall(view->profile) || !view->timed ||
	    !state_selected(view->options, state))
		return NAN;
	return view_figure(view, split->states[state].ns);
}
