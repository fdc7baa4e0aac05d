/* The rows of the history's `waits` for one thread: its long waits, and its short ones in one
 * state. */
#pragma once

#include "daemon/pipeline/sweep/watch.h"

struct long_wait {
	u64 switches;
	u64 from_ns; /* 0 if there is none */
	u64 written_ns;
	u64 until_ns;		    /* 0 while it goes on */
	struct profile_sample seen; /* with the thread 0 until its stack has come */
};

struct short_waits {
	struct profile_sample
		seen; /* the last of them whose stack was sampled, or with the thread 0 */
	u64 from_ns;
	u64 seen_ns;	/* since `from_ns`: the time that waits like that one stand for */
	u64 pending_ns; /* and the time after that one */
};

struct long_wait long_wait_begin(u64 switches, u64 from_ns);

/* Whether a piece is to be written. The longer it has lasted, the less often that is. */
bool long_wait_is_due(const struct long_wait *wait, u64 time_ns, bool all);

/* Writes it up to a time. `thread` is for a wait that has no stack. */
void long_wait_write(struct long_wait *wait, const struct sweep_output *output, u32 thread,
		     u64 time_ns);

/* Its lock had the holder that was seen until a time, and has another by now. */
void long_wait_drop_holder(struct long_wait *wait, const struct sweep_output *output, u64 time_ns);

/* Gives the time that is pending to a wait that was sampled. */
void short_waits_see(struct short_waits *waits, const struct sweep_output *output,
		     const struct profile_sample *wait);

/* Writes them up to a time. What is pending goes to the last stack, or else to MARKER_UNSAMPLED. */
void short_waits_write(struct short_waits *waits, const struct sweep_output *output, u32 thread,
		       enum thread_state state, u64 time_ns);
