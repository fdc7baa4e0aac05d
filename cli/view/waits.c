#include "cli/view/waits.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/view/names.h"

const char *const state_names[THREAD_STATES + 1] = {
	[STATE_RUNNING] = "running",
	[STATE_RUNNABLE] = "runnable",
	[STATE_BLOCKED] = "blocked",
	[STATE_UNKNOWN] = "unknown",
};

static const char *const reason_names[WAIT_REASONS] = {
	[WAIT_OTHER] = "other",	  [WAIT_LOCK] = "lock",		  [WAIT_SLEEP] = "sleep",
	[WAIT_POLL] = "poll",	  [WAIT_DISK] = "disk",		  [WAIT_PIPE] = "pipe",
	[WAIT_SOCKET] = "socket", [WAIT_CHILD] = "child",	  [WAIT_STOPPED] = "stopped",
	[WAIT_GIL] = "gil",	  [WAIT_CONDITION] = "condition", [WAIT_EVENT] = "event",
	[WAIT_DEVICE] = "device", [WAIT_UNKNOWN] = "unknown",
};

const char *state_name(u32 state)
{
	return state_names[state];
}

const char *reason_name(u32 reason)
{
	return reason_names[reason] ?: reason_names[WAIT_OTHER];
}

static int find_name(const char *(*name_of)(u32), int count, const char *name)
{
	for (int i = 0; i < count; i++)
		if (strcmp(name_of(i), name) == 0)
			return i;
	return -EINVAL;
}

int state_parse(const char *name)
{
	return find_name(state_name, THREAD_STATES, name);
}

int reason_parse(const char *name)
{
	return find_name(reason_name, WAIT_REASONS, name);
}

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
	if (profile->wall || profile->start_ns)
		return;
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct profile_sample *sample = &profile->samples.items[i];

		sample->state = stack_state(profile, sample->stack);
		profile->wall |= sample->state != STATE_RUNNING;
	}
	/* Lost time has no marker of its state. */
	for (size_t i = 0; i < profile->samples.count && profile->wall; i++)
		if (function_is_marker(profile,
				       stack_function(profile, profile->samples.items[i].stack),
				       MARKER_LOST))
			profile->samples.items[i].state = STATE_UNKNOWN;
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

void split_add(struct wall_split *split, const struct profile_sample *sample)
{
	weight_add(&split->states[sample->state], sample_weight(sample));
	if (sample->state == STATE_BLOCKED)
		weight_add(&split->reasons[sample->reason], sample_weight(sample));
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
	if (!view->profile->wall || !view->timed || !state_selected(view->options, state))
		return NAN;
	return view_figure(view, split->states[state].ns);
}
