/* Makes the samples of a wall recording: their state, reason, waker and whole counts. */
#pragma once

#include "daemon/pipeline/raw_sample.h"
#include "daemon/pipeline/symbols/symbolizer.h"

struct wall_samples;

/* One that adds to `profile`. */
struct wall_samples *wall_samples_new(struct profile *profile, struct symbolizer *symbolizer,
				      const struct kallsyms_handles *kallsyms,
				      const struct modules *modules, bool names_holders);

/* Frees it, or NULL. */
void wall_samples_free(struct wall_samples *wall_samples);

/* Adds a sample that has its time, thread and stack. A remainder is held back for now. */
void wall_samples_add(struct wall_samples *wall_samples, const struct raw_sample *raw,
		      struct profile_sample sample);

/*
 * Adds each remainder under the thread's last stack in that state that is no long wait's. The
 * sample with that stack may still be waiting for a binary, so unless `all`, those that have none
 * yet are kept a little longer. A thread that ran but was never sampled gets a peer's stack, under
 * MARKER_UNSAMPLED.
 */
void wall_samples_settle(struct wall_samples *wall_samples, bool all);

/* Gives a wait that goes on its attributes and the marker of its state, and does not add it. */
void wall_samples_describe(struct wall_samples *wall_samples, const struct raw_sample *raw,
			   struct profile_sample *wait);

/* A stack with the marker of a state on top, if that has one. */
u32 wall_stack_in_state(struct symbolizer *symbolizer, u32 stack, enum thread_state state);

/* The value of ATTR_LENGTH. */
u32 wall_length_value(u64 length_ns);
