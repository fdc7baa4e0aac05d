/* The waits of a wall recording: their names, their sums, and whose time they are. */
#pragma once

#include "cli/print/words.h"
#include "cli/view/view.h"

/* The state that a stack's innermost frame marks; STATE_RUNNING if it is no such marker. */
enum thread_state stack_state(const struct profile *profile, u32 stack);

/* Gives the samples of input that has only markers, as folded text does, their states. */
void waits_from_markers(struct profile *profile);

/*
 * For each stack the one whose innermost function has its own time, to be freed. For a wait that
 * is the last function outside the kernel, since every wait ends in the scheduler and a marker.
 */
u32 *stack_owners(const struct profile *profile);

/* Cuts the stack of each wait after its innermost script function, or else after its owner. */
void end_waits_at_callers(struct profile *profile);

/* Samples added up by state, and the blocked ones also by reason. All zero is none. */
struct wall_split {
	struct weight states[THREAD_STATES];
	struct weight reasons[WAIT_REASONS];
};

void split_add(struct wall_split *split, const struct profile *profile,
	       const struct profile_sample *sample);

/* The reason with the most blocked time; -1 if there is no such time, or the input lacks reasons.
 */
int split_main_reason(const struct view *view, const struct wall_split *split);

/* Whether text for people names a state: the unknown one only if there is such time. */
bool split_shows(const struct view *view, const struct wall_split *split, u32 state);

/* The time in a state as a figure; NaN if the input or --state leaves that state out. */
double split_figure(const struct view *view, const struct wall_split *split, u32 state);
